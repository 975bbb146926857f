"""Operators that run as machine code on the tiles."""
