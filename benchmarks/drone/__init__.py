"""Benchmarks of the drone branch."""
