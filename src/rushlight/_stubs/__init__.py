"""Type stubs for what is generated at run time. `python -m rushlight._stubs` rewrites them."""
