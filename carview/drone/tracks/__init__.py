"""From boxes to smooth paths on the ground."""
