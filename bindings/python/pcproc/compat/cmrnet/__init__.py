"""The native modules of CMRNet."""
