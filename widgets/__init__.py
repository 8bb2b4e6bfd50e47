"""The window. The only package that loads Qt."""
