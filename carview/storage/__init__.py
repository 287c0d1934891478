"""Inputs, and the versions that steps write, on any fsspec file system."""
