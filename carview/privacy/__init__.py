"""Masks, flags, and the gate that every outgoing picture passes."""
