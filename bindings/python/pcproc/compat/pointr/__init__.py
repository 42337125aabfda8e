"""The native modules of PoinTr and its relatives."""
