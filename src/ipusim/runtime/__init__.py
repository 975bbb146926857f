"""Runs an executable: a `Runner` for each chip, and a `Pod` that joins them and stands for the host."""
