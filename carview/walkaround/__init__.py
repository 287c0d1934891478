"""From one walk-around video to one labelled picture per degree."""
