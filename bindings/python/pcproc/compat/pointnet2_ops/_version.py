"""The release whose behavior the stand-in has."""

__version__ = "3.0.0"
