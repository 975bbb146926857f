"""The host's side of `profile=True`: from the counts in `machine.probes` to a `Profile`."""
