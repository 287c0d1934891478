"""Vehicle and plate detectors."""
