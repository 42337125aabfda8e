"""The native modules of Point Transformer and Stratified Transformer, which Pointcept's `pointops` also builds on.

Clouds are packed, an `offset` holds each cloud's end, and rows are global.
"""
