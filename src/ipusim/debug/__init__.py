"""The debugger and the pytest plug-in."""
