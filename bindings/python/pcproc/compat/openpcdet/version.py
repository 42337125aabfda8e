"""`pcdet.version`, which OpenPCDet's setup script writes and a fresh clone lacks."""

__version__ = "0.6.0+pcproc"
