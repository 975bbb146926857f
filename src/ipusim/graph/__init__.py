"""Tensors, compute sets and programs, as a description with no simulation in it."""
