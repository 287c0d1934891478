"""Where the camera stood in each frame of a video: tracked points, COLMAP, and the orbit through its cameras."""

# The exit status of `mapping` when the points that it was given are at fault.
GAVE_UP = 3
