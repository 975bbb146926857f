"""A pod over several processes. MPI's ranks hold the chips, and the user's program asks rank 0 to run them.

All that they send each other is pickled, so they trust each other.
"""

ADDRESS_VARIABLE = "IPUSIM_POD"  # Rank 0's socket, which lies in a folder that only its user can enter.
