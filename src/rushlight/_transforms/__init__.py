"""Function transforms: a stack of layers that see each call before autograd does."""
