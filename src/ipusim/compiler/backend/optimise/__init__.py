"""Passes on machine IR in SSA form, and the analyses that they share."""
