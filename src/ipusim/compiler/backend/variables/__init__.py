"""For `-g`: the source's variables, followed beside the passes, which do not see them."""
