"""The host's side of `sanitize=True`. The checks themselves are in `machine.probes`."""
