"""How carview knows its own renders, and a detector that has seen nothing else and would miss real plates."""

# In a video's metadata.
RENDER_COMMENT = "Rendered by carview"
# A class name, so that it stays with the weights wherever they are copied or registered.
RENDERED_PLATE = "rendered_plate"
