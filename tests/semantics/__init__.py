"""What each instruction does, against values from outside the simulator."""
