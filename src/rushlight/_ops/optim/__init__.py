"""The update rules of the optimizers, and what else changes many gradients in one call."""
