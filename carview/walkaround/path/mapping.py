"""COLMAP's cameras for one stretch of tracked points. It runs as a program of its own: see `trace._map`."""

import pickle
import sys
import traceback
from bisect import bisect
from collections.abc import Iterator
from pathlib import Path

# Before pycolmap, whose own copy of zlib would otherwise take the place of the one that OpenCV was built with.
import cv2
import numpy as np
import pycolmap

from carview.walkaround.path import GAVE_UP
from carview.walkaround.path.flow import Array
from carview.walkaround.path.joints import joined
from carview.walkaround.path.loops import close_loops
from carview.walkaround.path.models import FEWEST_MATCHES, confirmed_models
from carview.walkaround.path.orbit import Cameras, fit_orbit
from carview.walkaround.path.tracking import Sample

# In lengths of the picture's longer side, as a phone's main lens has. It is only the first guess.
_FOCAL_LENGTH = 0.85


def map_stretch(stretch: list[Sample], chosen: list[int], scratch: Path) -> list[Cameras]:
    """Each part of the stretch that holds together. `chosen` are the keyframes' positions in it."""
    keyframes = {image: stretch[position] for image, position in enumerate(chosen, 1)}
    _write_database(keyframes, database := scratch / "points.db")
    parts: list[Cameras] = []
    for model in confirmed_models(database, len(keyframes)):
        placed = {image: keyframes[image] for image in sorted(model.reg_image_ids())}
        poses = {sample.frame: model.images[image].cam_from_world() for image, sample in placed.items()}
        is_closed = close_loops(model, placed, fit_orbit(_cameras(poses)).travelled)
        _adjust(model, np.concatenate([sample.points for sample in placed.values()]))
        cameras = _cameras(dict(_every_pose(model, placed, stretch)))
        nearness = float(np.median([_nearness(model, image) for image in placed]))
        cameras = cameras._replace(nearness=nearness, is_closed=is_closed)
        if parts and (both := joined(parts[-1], cameras, {each.frame: each for each in stretch}, model.cameras[1])):
            parts[-1] = both
        else:
            parts.append(cameras)
    return parts


def _write_database(keyframes: dict[int, Sample], path: Path) -> None:
    height, width = keyframes[1].picture.shape
    focal_length = _FOCAL_LENGTH * max(width, height)
    camera = pycolmap.Camera.create_from_model_name(1, "SIMPLE_RADIAL", focal_length, width, height)
    camera.has_prior_focal_length = True
    with pycolmap.Database.open(path) as database:
        database.write_camera(camera, use_camera_id=True)
        for image, sample in keyframes.items():
            database.write_image(pycolmap.Image(name=str(image), camera_id=1, image_id=image), use_image_id=True)
            database.write_keypoints(image, sample.points)
            for earlier in keyframes.keys() & {image - 1, image - 2, image - 4}:
                if len(matches := _rigid_matches(keyframes[earlier], sample)) >= FEWEST_MATCHES:
                    kind = pycolmap.TwoViewGeometryConfiguration.CALIBRATED
                    geometry = pycolmap.TwoViewGeometry(config=kind, inlier_matches=matches)
                    database.write_two_view_geometry(earlier, image, geometry)


def _rigid_matches(before: Sample, after: Sample) -> Array:
    """Less the points on reflections and on people who walk by."""
    first, second = before.shared(after)
    if len(first) >= FEWEST_MATCHES:
        matrix, agrees = cv2.findFundamentalMat(before.points[first], after.points[second], cv2.RANSAC, 1.5, 0.99, 100)
        if matrix is not None:
            return np.column_stack([first, second]).astype(np.uint32)[agrees.ravel() > 0]
    return np.zeros((0, 2))


def _adjust(model: pycolmap.Reconstruction, points: Array) -> None:
    # Distortion shows only towards the edges.
    spread = np.ptp(np.quantile(points, [0.05, 0.95], axis=0), axis=0).max()
    is_wide = spread > 0.6 * max(model.cameras[1].width, model.cameras[1].height)
    options = pycolmap.BundleAdjustmentOptions(print_summary=False, refine_extra_params=bool(is_wide))
    # A loss that gives up on large errors would give up on the sightings that close the loop.
    options.ceres.loss_function_type = pycolmap.LossFunctionType.SOFT_L1
    solver = options.ceres.solver_options
    solver.max_num_iterations, solver.function_tolerance, solver.num_threads = 25, 1e-4, 1
    pycolmap.bundle_adjustment(model, options)


def _every_pose(
    model: pycolmap.Reconstruction, placed: dict[int, Sample], stretch: list[Sample]
) -> Iterator[tuple[int, pycolmap.Rigid3d]]:
    """By frame. A sample between two keyframes is placed by the points that it shares with them."""
    images, frames = list(placed), [sample.frame for sample in placed.values()]
    places = {
        image: {
            sample.tracks[index]: model.points3D[model.images[image].point2D(index).point3D_id].xyz
            for index in model.images[image].get_observation_point2D_idxs()
            if index < len(sample.tracks)
        }
        for image, sample in placed.items()
    }
    for sample in stretch:
        if not frames[0] <= sample.frame <= frames[-1]:
            continue
        position = bisect(frames, sample.frame) - 1
        start = model.images[images[position]]
        if sample.frame == frames[position]:
            yield sample.frame, start.cam_from_world()
            continue
        known = places[images[position + 1]] | places[images[position]]
        seen = [index for index, track in enumerate(sample.tracks.tolist()) if track in known]
        if len(seen) >= FEWEST_MATCHES:
            points, everything = [known[track] for track in sample.tracks[seen]], np.ones(len(seen), bool)
            pose = pycolmap.refine_absolute_pose(
                start.cam_from_world(), sample.points[seen], points, everything, model.cameras[1]
            )
            if pose:
                yield sample.frame, pose["cam_from_world"]


def _nearness(model: pycolmap.Reconstruction, image: int) -> float:
    seen = [model.points3D[point.point3D_id].xyz for point in model.images[image].get_observation_points2D()]
    distances = np.linalg.norm(np.reshape(seen, (-1, 3)) - model.images[image].projection_center(), axis=1)
    return float(np.quantile(distances, 0.1)) if seen else 0


def _cameras(poses: dict[int, pycolmap.Rigid3d]) -> Cameras:
    rotations = np.array([pose.rotation.matrix() for pose in poses.values()])
    return Cameras(np.array(list(poses)), rotations, np.array([pose.inverse().translation for pose in poses.values()]))


if __name__ == "__main__":
    folder, (stretch, chosen) = Path(sys.argv[1]), pickle.load(sys.stdin.buffer)
    try:
        found = map_stretch(stretch, chosen, folder)
    except (ValueError, RuntimeError, cv2.error):
        traceback.print_exc()
        sys.exit(GAVE_UP)
    (folder / "cameras").write_bytes(pickle.dumps(found))
