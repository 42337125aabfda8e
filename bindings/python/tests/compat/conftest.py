"""These tests import the stand-ins by the originals' names."""

from pcproc.compat._hook import activate

# Not `install`, which would reach the child processes of other tests.
activate()
