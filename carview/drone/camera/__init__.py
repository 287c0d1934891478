"""Where each frame lies on the ground."""
