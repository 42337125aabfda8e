"""The extension module. It lies outside `pcproc`, so that the command starts without importing NumPy."""
