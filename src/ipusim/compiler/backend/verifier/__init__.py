"""Checks of what the passes promise each other."""
