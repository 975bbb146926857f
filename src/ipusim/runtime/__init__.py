"""Runs an executable: a `Runner` for each chip, and a `Pod` that joins them to each other and to a `Host`."""
