"""Dtypes, storage, `Tensor`, the operator registry, dispatch and the autograd engine."""
