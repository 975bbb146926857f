"""From a flat graph to an executable. `pipeline.lower` lists the passes."""
