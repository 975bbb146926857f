"""Runs the tiles of a chip through a step: the scheduler, the fabric, the barrier, and bulk copies."""
