"""Rendered drone flights whose boxes, trajectories and states are known exactly.

Lengths are metres. On the ground x runs east and y north, and headings are radians anticlockwise from x.
"""
