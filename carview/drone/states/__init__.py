"""From paths to lanes and states."""
