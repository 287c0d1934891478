"""Small rendered walks with their true angles, and videos cut from them."""

from functools import cache

import numpy as np
from PIL import Image

from carview.angles import signed_difference
from carview.synthetic.scene import Scene
from tests.scenes import write_video

SIZE = (384, 216)
FRAMES = 73


@cache
def lap(seed=41):
    """The pictures and the angles of an oval walk with stops, from the front to the front."""
    scene = Scene(seed)
    cameras = scene.walk.cameras(FRAMES, SIZE)
    return [Image.fromarray(scene.shoot(camera).picture) for camera in cameras], [camera.angle for camera in cameras]


def write_walk(path, order=range(FRAMES), seed=41):
    """Those frames of the lap, among which may be other pictures. Gives the true angles, and NaN for the others."""
    pictures, angles = lap(seed)
    write_video(path, [pictures[each] if isinstance(each, int) else each for each in order])
    return np.array([angles[each] if isinstance(each, int) else np.nan for each in order])


def interior(count):
    """A slow pan over something that is not the car."""
    wall = Image.fromarray(np.random.default_rng(0).integers(0, 255, (14, 40, 3), np.uint8))
    wall = wall.resize((2 * SIZE[0], SIZE[1]), Image.Resampling.NEAREST)
    return [wall.crop((3 * step, 0, 3 * step + SIZE[0], SIZE[1])) for step in range(count)]


def errors(angles, truth):
    return np.abs(signed_difference(angles.to_numpy(), truth))
