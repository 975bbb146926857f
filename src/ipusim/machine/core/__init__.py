"""The contract between the definitions of instructions, the engines that run them, and the probes."""
