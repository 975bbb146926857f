"""Plans the timed rows that move words between tiles."""
