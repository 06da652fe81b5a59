"""The library that both chapters are built from."""
