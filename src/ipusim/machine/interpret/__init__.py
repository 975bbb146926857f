"""Runs any instruction, one at a time, and settles every fault."""
