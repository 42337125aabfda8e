"""`python -m pcproc`: the `pcproc` command."""

from _pcproc.native import main

main()
