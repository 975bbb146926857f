"""Variables of the environment that several packages read."""

DEBUGGER_VARIABLE = "IPUSIM_DEBUGGER"  # `ipusim dap` gives its socket to the program that it starts.
