"""Rendered walk-around videos whose angles, boxes and plate corners are known exactly.

Lengths are metres. A car's nose points along x, its left side along y, and z is up.
"""
