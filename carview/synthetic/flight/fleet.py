"""Drawing the vehicles into a picture of the ground."""

from collections.abc import Iterator

import cv2
import numpy as np
import polars as pl

from carview.synthetic.flight.bodies import Body
from carview.synthetic.flight.drone import View
from carview.synthetic.flight.landscape import Landscape
from carview.synthetic.surfaces import Array

# OpenCV's own anti-aliasing fattens a shape by most of a pixel, so vehicles are drawn larger and then shrunk.
_OVERSAMPLING, _SUBPIXEL_BITS = 4, 4
# Metres from a vehicle's centre within which it or its shadow may show.
_REACH = 12


class Fleet:
    def __init__(self, vehicles: pl.DataFrame, landscape: Landscape, seed: int) -> None:
        builds = vehicles.unique("vehicle", keep="first").select("vehicle", "class", "length", "width")
        self._builds = {vehicle: build for vehicle, *build in builds.iter_rows()}
        self._landscape, self._seed = landscape, seed
        self._bodies: dict[int, Body] = {}

    def draw(self, picture: Array, view: View, vehicles: Array, poses: Array) -> Iterator[tuple[int, Array, bool]]:
        """`poses` holds x, y and heading. Gives the index of each vehicle that shows, its box, and if it is whole."""
        footprint = view.to_ground(view.corners).astype(np.float32)
        is_close = ((poses[:, :2] > footprint.min(0) - _REACH) & (poses[:, :2] < footprint.max(0) + _REACH)).all(axis=1)
        close = [
            at
            for at in np.flatnonzero(is_close)
            if cv2.pointPolygonTest(footprint, tuple(poses[at, :2]), True) > -_REACH
        ]
        if not close:
            return
        close.sort(key=lambda at: -np.hypot(*(poses[at, :2] - view.position[:2])))
        self._bodies = {vehicle: self._bodies.get(vehicle) or self._body(vehicle) for vehicle in vehicles[close]}
        faces, normals = self._placed(poses[close])
        sunlight = normals @ np.append(-self._landscape.shadow, 1)
        colours = self._colours(sunlight)
        is_facing = ((view.position - faces[:, :, 0]) * normals).sum(axis=-1) > 0
        shadows = faces + faces[..., 2:] * np.append(self._landscape.shadow, -1)
        shade = (0, 0, 0, 255 * self._landscape.shade)
        outlines = view.to_pixels(np.stack([faces, shadows], axis=1)).astype(np.float32)
        # Contiguous coordinates, because numpy is slow to reduce over an axis that is not the last.
        coordinates = np.ascontiguousarray(outlines[:, 0].reshape(len(close), -1, 2).swapaxes(1, 2))
        boxes = np.hstack([coordinates.min(axis=2), coordinates.max(axis=2)])
        is_whole = np.asarray(((boxes >= 0) & (boxes <= view.size * 2)).all(axis=1))
        each = zip(close, outlines, is_facing, sunlight > 0, colours, boxes, is_whole, strict=True)
        for index, (own, shadow), shown, sunny, paints, box, whole in each:
            _paint(picture, cv2.convexHull(shadow[sunny].reshape(-1, 2))[:, 0], shade, own[shown], paints[shown])
            if whole:
                yield index, box, True
            elif (part := _box_of_part_in_view(own, view)) is not None:
                yield index, part, False

    def _body(self, vehicle: int) -> Body:
        return Body.random(np.random.default_rng([self._seed, vehicle]), *self._builds[vehicle])

    def _placed(self, poses: Array) -> tuple[Array, Array]:
        """The current bodies' faces and normals in the world."""
        bodies = self._bodies.values()
        cosine, sine, zero = np.cos(poses[:, 2]), np.sin(poses[:, 2]), np.zeros(len(poses))
        turns = np.array([[cosine, sine, zero], [-sine, cosine, zero], [zero, zero, zero + 1]]).transpose(2, 0, 1)
        faces = np.array([body.faces for body in bodies])
        faces = (faces.reshape(len(poses), -1, 3) @ turns + np.c_[poses[:, :2], zero][:, None]).reshape(faces.shape)
        return faces, np.array([body.normals for body in bodies]) @ turns

    def _colours(self, sunlight: Array) -> Array:
        light = self._landscape.light * (1 + self._landscape.shade * (sunlight.clip(0, 1.2)[..., None] - 1))
        colours = np.array([body.colours for body in self._bodies.values()]) * light
        return np.dstack([colours, np.full(colours.shape[:2], 255)])


def _paint(picture: Array, shadow: Array, shade: tuple[float, ...], faces: Array, colours: Array) -> None:
    corners = np.concatenate([shadow, faces.reshape(-1, 2)])
    left, top, width, height = cv2.boundingRect(corners)
    origin = max(left, 0), max(top, 0)
    under = picture[origin[1] : max(top + height, 0), origin[0] : max(left + width, 0)]
    if not under.size:
        return
    large = np.zeros((under.shape[0] * _OVERSAMPLING, under.shape[1] * _OVERSAMPLING, 4), np.uint8)
    fixed = (((corners - origin) * _OVERSAMPLING - 0.5) * 2**_SUBPIXEL_BITS).astype(np.int32)
    outlines = [fixed[: len(shadow)], *fixed[len(shadow) :].reshape(faces.shape)]
    for outline, colour in zip(outlines, [shade, *colours.tolist()], strict=True):
        cv2.fillConvexPoly(large, outline, colour, cv2.LINE_8, _SUBPIXEL_BITS)
    # Halving has a fast path, which quartering lacks.
    while len(large) > len(under):
        large = cv2.resize(large, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    clear = cv2.cvtColor(~large[..., 3], cv2.COLOR_GRAY2RGBA)
    cv2.add(cv2.multiply(under, clear, scale=1 / 255), large, under)


def _box_of_part_in_view(faces: Array, view: View) -> Array | None:
    area, inside = cv2.intersectConvexConvex(cv2.convexHull(faces.reshape(-1, 2)), view.corners.astype(np.float32))
    return np.append(inside.min(axis=(0, 1)), inside.max(axis=(0, 1))).clip(0, view.size * 2) if area >= 1 else None
