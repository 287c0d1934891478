"""Pictures of a scene. OpenCV's rasteriser finds what each pixel shows, and textures and reflections are looked up."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import cv2
import numpy as np

from carview.synthetic.atlas import LEVELS, Atlas
from carview.synthetic.camera import Camera
from carview.synthetic.surfaces import Array, Surface, unit

SCENERY = 0
SKY = -1

_NEAREST, _FARTHEST = 0.1, 500.0
# Smaller pictures are drawn at up to twice their size and scaled down, which smooths their edges.
_DRAWN_PIXELS = 520_000
# The rasteriser carries three values. Two are the place on the texture, so the owner rides on top of the brightness.
_BRIGHTNESS_RANGE = 2
# It is only meant for values up to 1. Dividing by a power of two loses no precision.
_LARGEST_VALUE = 2**14
_RASTERISING = (
    cv2.TriangleRasterizeSettings()
    .setShadingType(cv2.RASTERIZE_SHADING_SHADED)
    .setCullingMode(cv2.RASTERIZE_CULLING_NONE)
    .setGlCompatibleMode(cv2.RASTERIZE_COMPAT_INVDEPTH)
)

Owned = tuple[int, Surface]
"""A surface with the number of the thing that it is part of, which is from 1 up, or else `SCENERY` or `SKY`."""


@dataclass(frozen=True)
class Daylight:
    sun: Array
    """A unit vector towards it."""
    strength: float
    """From 0, under cloud, to 1."""
    mirror_image: Array
    """What gloss reflects: straight up in the middle, the horizon halfway out, and straight down at the rim."""

    def on(self, normals: Array) -> Array:
        from_sky = (0.8 - 0.24 * self.strength) + (0.22 - 0.08 * self.strength) * normals[..., 2]
        brightness: Array = from_sky + 0.5 * self.strength * np.sqrt((normals @ self.sun).clip(0))
        return brightness


class Rendering(NamedTuple):
    picture: Array
    """uint8 RGB."""
    owners: Array
    """The number of the thing at each pixel, or 0. It may be larger than the picture."""


class _Triangles(NamedTuple):
    points: Array
    normals: Array
    places: Array
    marks: Array
    """Each corner's brightness and owner."""
    textures: Array
    texels: Array
    is_glossy: Array
    planes: Array
    centres: Array
    reaches: Array


class Renderer:
    def __init__(self, still: Sequence[Owned], daylight: Daylight, further_textures: Iterable[Array]) -> None:
        """`further_textures` are those of whatever will move through the scene."""
        self._daylight = daylight
        self._atlas = Atlas([*(surface.texture for _, surface in still), *further_textures])
        self._still = self._prepare(still)

    def render(self, camera: Camera, moving: Sequence[Owned]) -> Rendering:
        width, height = camera.size
        scale = min(2, max(1, math.sqrt(_DRAWN_PIXELS / (width * height))))
        drawn = replace(camera, size=(round(width * scale), round(height * scale)))
        groups = self._still, self._prepare(moving)
        triangles = _Triangles(*map(np.concatenate, zip(*(_in_view(group, drawn) for group in groups), strict=True)))
        seen = drawn.to_view(triangles.points)

        # A texture is sampled at the size that has about one texel to a pixel, or it would shimmer.
        shrinkage = np.log2(triangles.texels / (_areas(drawn.to_pixels(seen)) + 1e-6) + 1e-6) / 2
        levels = (shrinkage + 0.3).clip(0, LEVELS - 1).astype(int)
        located = self._atlas.locate(triangles.textures, levels, triangles.places)
        depth = np.ones(drawn.size[::-1], np.float32)
        x, y, marks = _rasterise(drawn, seen, np.dstack([located, triangles.marks]), depth)
        texels = cv2.remap(self._atlas.pixels, x, y, cv2.INTER_LINEAR)
        owners = (marks * (1 / _BRIGHTNESS_RANGE)).astype(np.uint8)
        brightness = cv2.convertScaleAbs(marks - owners * np.float32(_BRIGHTNESS_RANGE), alpha=128)
        colours = cv2.cvtColor(texels, cv2.COLOR_RGBA2RGB)
        picture = cv2.multiply(colours, cv2.cvtColor(brightness, cv2.COLOR_GRAY2RGB), scale=1 / 128)

        glossy = triangles.is_glossy
        if glossy.any():
            reflections = self._reflections(triangles.points[glossy], triangles.normals[glossy], drawn)
            # Pushed back a hair, so that the surfaces that won the first pass win again.
            x, y, strength = _rasterise(drawn, seen[glossy], reflections, depth + np.float32(1e-6))
            mirrored = cv2.remap(self._daylight.mirror_image, x, y, cv2.INTER_LINEAR)
            strength *= cv2.extractChannel(texels, 3)
            picture = cv2.blendLinear(mirrored, picture, strength, 255 - strength)
        picture = cv2.resize(cv2.GaussianBlur(picture, (3, 3), 0.45 * scale), camera.size)
        # A hidden thing shows through the odd pinhole between two triangles, which would stretch its box.
        return Rendering(picture, cv2.medianBlur(owners, 3))

    def _reflections(self, points: Array, normals: Array, camera: Camera) -> Array:
        """For each corner, the place in the mirror image that it reflects, and how strongly."""
        rays = unit(points - camera.position.astype(np.float32))
        slant = np.einsum("...i,...i", rays, normals)[..., None]
        reflected = rays - 2 * slant * normals
        # Near the rim, neighbouring corners would lie far apart in the mirror image.
        radius = np.arccos(reflected[..., 2:].clip(-0.15, 1)) / np.pi
        places = (1 + unit(reflected[..., :2]) * radius) * (len(self._daylight.mirror_image) - 1) / 2
        # Paint and glass turn into mirrors at a grazing angle.
        return np.dstack([places, 0.2 + 0.55 * (1 - np.abs(slant).clip(max=1)) ** 3])

    def _prepare(self, owned: Sequence[Owned]) -> _Triangles:
        surfaces = [surface for _, surface in owned]
        counts = [len(surface.points) for surface in surfaces]
        arrays = zip(*((surface.points, surface.normals, surface.places) for surface in surfaces), strict=True)
        points, normals, places = (np.concatenate(parts, dtype=np.float32) for parts in arrays)
        places = places.clip(0, 1)
        owners = np.repeat([owner for owner, _ in owned], counts)[:, None]
        brightness = np.where(owners == SKY, 1, self._daylight.on(normals))
        textures = np.repeat([self._atlas.index(surface.texture) for surface in surfaces], counts)
        facing = np.cross(points[:, 1] - points[:, 0], points[:, 2] - points[:, 0])
        centres = points.mean(axis=1)
        return _Triangles(
            points,
            normals,
            places,
            marks=(brightness + _BRIGHTNESS_RANGE * owners.clip(0)).astype(np.float32),
            textures=textures,
            texels=_areas(places * self._atlas.sizes[textures, :1]),
            is_glossy=np.repeat([surface.texture[::4, ::4, 3].any() for surface in surfaces], counts),
            planes=np.column_stack([facing, -np.einsum("ti,ti->t", facing, centres)]),
            centres=centres,
            reaches=np.linalg.norm(points - centres[:, None], axis=2).max(axis=1),
        )


def _in_view(triangles: _Triangles, camera: Camera) -> _Triangles:
    """Those that face the camera and may be in the picture. The rasteriser cannot cut one that passes the camera."""
    x, y, z = camera.to_view(triangles.centres).T
    is_kept = np.einsum("ti,i", triangles.planes, np.append(camera.position, 1).astype(np.float32)) > 0
    for offset, side in zip((x, y), camera.size, strict=True):
        slope = side / 2 / camera.focal
        is_kept &= np.abs(offset) < -z * slope + triangles.reaches * math.hypot(1, slope)
    kept = np.flatnonzero(is_kept)
    kept = kept[camera.to_view(triangles.points[kept])[..., 2].max(axis=1, initial=-np.inf) < -_NEAREST]
    return _Triangles(*(values.take(kept, axis=0) for values in triangles))


def _areas(corners: Array) -> Array:
    first, second = corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]
    areas: Array = np.abs(first[:, 0] * second[:, 1] - first[:, 1] * second[:, 0]) / 2
    return areas


def _rasterise(camera: Camera, seen: Array, values: Array, depth: Array) -> Sequence[Array]:
    """Three planes, with the corners' `values` spread over the nearest triangle at each pixel. It updates `depth`."""
    corners = np.arange(seen.size // 3, dtype=np.int32).reshape(-1, 3)
    view = 2 * math.atan(camera.size[1] / 2 / camera.focal)
    planes = np.zeros((*depth.shape, 3), np.float32)
    points, values = seen.reshape(-1, 3), values.reshape(-1, 3).astype(np.float32) / _LARGEST_VALUE
    cv2.triangleRasterize(points, corners, values, planes, depth, np.eye(4), view, _NEAREST, _FARTHEST, _RASTERISING)
    planes *= _LARGEST_VALUE
    return cv2.split(planes)
