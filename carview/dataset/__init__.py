"""From finished videos and photo sets to a split dataset and its exports."""
