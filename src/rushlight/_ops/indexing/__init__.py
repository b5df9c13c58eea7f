"""Operators that read or write at positions given by other tensors."""
