"""After register allocation: real instructions, their order, bundles and `rpt`."""
