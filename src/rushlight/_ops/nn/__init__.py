"""The operators behind `nn.functional` and the optimizers."""
