"""What lets unmodified PyTorch programs run: the `torch` alias, and private names."""
