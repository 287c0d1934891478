"""Masked copies of photos and videos, outside any run."""
