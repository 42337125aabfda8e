"""The native modules under `pcdet.ops`. Their functions fill tensors that the caller has allocated."""
