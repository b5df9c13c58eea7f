"""The graph of operator calls that `export`, `jit` and `fx` share: its capture and execution."""
