"""Places a graph in tile memory and runs its programs."""
