"""Tying the end of a lap to its start, which takes out the drift of the whole way round."""

import numpy as np
import pycolmap

from carview.walkaround.path.flow import Array, leap, thumbnail
from carview.walkaround.path.models import FEWEST_MATCHES
from carview.walkaround.path.tracking import Sample

# A small car on a blank ground drifts by a tenth of the lap.
_MOST_DRIFT_DEGREES = 50


def close_loops(model: pycolmap.Reconstruction, keyframes: dict[int, Sample], travelled: Array) -> bool:
    """Add sightings of the points of one lap to the pictures of the next, and say whether there were any.

    `keyframes` are those that the model places, by image id, and `travelled` has their angles.
    """
    images, looks = list(keyframes), np.array([thumbnail(sample.picture) for sample in keyframes.values()])
    turns = np.abs(travelled[:, None] - travelled)
    off_a_lap = np.abs(turns - 360 * np.maximum(1, (turns / 360).round()))
    promise = np.where(off_a_lap < _MOST_DRIFT_DEGREES, looks @ looks.T - off_a_lap / 300, -np.inf)
    is_closed = False
    for _ in range(3 + int(max(0, turns.max() - 360) / 60)):
        if np.isinf(promise.max()):
            break
        first, second = np.unravel_index(promise.argmax(), promise.shape)
        promise[[first, second]] = promise[:, [first, second]] = -np.inf
        for source, target in ((first, second), (second, first)):
            is_closed |= _tie(model, keyframes, images[source], images[target])
    return is_closed


def _tie(model: pycolmap.Reconstruction, keyframes: dict[int, Sample], source: int, target: int) -> bool:
    image, lens = model.images[target], model.cameras[1]
    known = {point.point3D_id for point in image.get_observation_points2D()}
    seen = [point for point in model.images[source].get_observation_points2D() if point.point3D_id not in known]
    if len(seen) < FEWEST_MATCHES:
        return False
    pixels = np.array([point.xy for point in seen], np.float32)
    numbers = np.array([point.point3D_id for point in seen])
    places = np.array([model.points3D[number].xyz for number in numbers])
    # Where the drift is small, the model knows better than descriptors where the points will show.
    expected = np.nan_to_num(np.array(lens.img_from_cam(image.cam_from_world() * places)))
    tries = (leap(keyframes[source].picture, keyframes[target].picture, pixels, guide) for guide in (expected, None))
    moved, found = max(tries, key=lambda tried: tried[1].sum())
    options = pycolmap.AbsolutePoseEstimationOptions({"ransac": {"max_error": 3, "random_seed": 0}})
    pose = pycolmap.estimate_and_refine_absolute_pose(moved[found], places[found], lens, options)
    if not pose or pose["num_inliers"] < FEWEST_MATCHES:
        return False
    if np.degrees(pose["cam_from_world"].rotation.angle_to(image.cam_from_world().rotation)) > _MOST_DRIFT_DEGREES:
        return False
    for number, pixel, agrees in zip(numbers[found], moved[found], pose["inlier_mask"], strict=True):
        if agrees:
            image.points2D.append(pycolmap.Point2D(pixel))
            model.add_observation(number, pycolmap.TrackElement(target, image.num_points2D() - 1))
    return True
