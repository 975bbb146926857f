"""Runs an executable: a `Runner` for each chip, a `Crew` in each process, and a `Pod` for the `Host`."""
