"""Where the camera stood in each frame of a video: tracked points, COLMAP, and the orbit through its cameras."""
