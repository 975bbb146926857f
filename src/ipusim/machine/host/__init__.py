"""Generating, compiling and loading code for the host."""
