"""From labelled tracks and ready-made crops to one split dataset."""
