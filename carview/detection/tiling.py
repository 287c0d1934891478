"""Searching a large picture in overlapping tiles, so that each vehicle comes out once and whole."""

import math
from collections.abc import Mapping
from functools import reduce
from itertools import combinations

import numpy as np

from carview.detection.boxes import Box, Detection

# The overlap holds a bus at the scale that detectors are trained for. Larger tiles would waste less on it, but a
# layer's activations would no longer fit a CPU's cache.
TILE_SIDE = 1280
OVERLAP = 128
# A box this near to a seam may be that of a part.
_NEAR_A_SEAM = 6


def tiles(size: tuple[int, int]) -> list[Box]:
    """The fewest that cover the picture, all of one size, and no larger than they need be."""
    across, down = map(_spans, size)
    return [Box(x1, y1, x2, y2) for y1, y2 in down for x1, x2 in across]


def joined(found: Mapping[Box, list[Detection]]) -> list[Detection]:
    """Each vehicle once, from what each tile found, in pixels of the whole picture."""
    from scipy.cluster.hierarchy import DisjointSet

    picture = reduce(Box.hull, found)
    seen = {tile: one_for_each_vehicle(detections) for tile, detections in found.items()}
    sightings = DisjointSet([(tile, each) for tile, detections in seen.items() for each in detections])
    for one, other in combinations(seen, 2):
        if (shared := one.intersection(other)).area:
            for first, second in _pairs(seen[one], seen[other], shared):
                sightings.merge((one, first), (other, second))

    vehicles = []
    for group in map(sorted, sightings.subsets()):
        room, clearest = max((_room(each.box, tile, picture), each) for tile, each in group)
        if room > _NEAR_A_SEAM:
            vehicles.append(clearest)
            continue
        box = reduce(Box.hull, (each.box for _, each in group))
        others = seen.keys() - {tile for tile, _ in group}
        # A part that another tile had in full view is a sliver of a vehicle that it found, or no vehicle.
        if all(_room(box, tile, picture) <= _NEAR_A_SEAM for tile in others):
            largest = max((each for _, each in group), key=lambda each: each.box.area)
            vehicles.append(largest._replace(box=box))
    return one_for_each_vehicle(vehicles)


def one_for_each_vehicle(detections: list[Detection]) -> list[Detection]:
    """Without the weaker of two boxes on one vehicle, whatever their classes. The best comes first."""
    ranked = sorted(detections, key=lambda each: -each.score)
    boxes = [each.box for each in ranked]
    overlap, nesting = _overlaps(boxes, boxes)
    # A car beside a slanting bus lies inside the bus's box too, but fills less of it than a cab or a trailer does.
    is_same = (overlap > 0.5) | ((nesting > 0.9) & (overlap > 0.3))
    is_kept = np.ones(len(ranked), bool)
    for rank in range(len(ranked)):
        is_kept[rank] = not (is_same[rank, :rank] & is_kept[:rank]).any()
    return [each for each, kept in zip(ranked, is_kept, strict=True) if kept]


def _spans(length: int) -> list[tuple[int, int]]:
    if length <= TILE_SIDE:
        return [(0, length)]
    count = math.ceil((length - OVERLAP) / (TILE_SIDE - OVERLAP))
    side = 32 * math.ceil((length + (count - 1) * OVERLAP) / count / 32)
    starts = (index * (length - side) // (count - 1) for index in range(count))
    return [(start, start + side) for start in starts]


def _room(box: Box, tile: Box, picture: Box) -> float:
    """How far the box stays inside the tile's seams. The picture's own edges are none."""
    gaps = box.x1 - tile.x1, box.y1 - tile.y1, tile.x2 - box.x2, tile.y2 - box.y2
    return min((gap for gap, edge, outer in zip(gaps, tile, picture, strict=True) if edge != outer), default=math.inf)


def _pairs(one: list[Detection], other: list[Detection], shared: Box) -> list[tuple[Detection, Detection]]:
    """The detections of two tiles that agree about the strip which both have seen."""
    one, other = ([each for each in side if each.box.intersection(shared).area] for side in (one, other))
    if not one or not other:
        return []
    overlap, _ = _overlaps(*([each.box.intersection(shared) for each in side] for side in (one, other)))
    return [
        (one[row], other[column])
        for row, column in enumerate(overlap.argmax(axis=1))
        if overlap[row, column] > 0.4 and overlap[:, column].argmax() == row
    ]


def _overlaps(one: list[Box], other: list[Box]) -> tuple[np.ndarray, np.ndarray]:
    """Each pair's intersection over its union, and over its smaller box."""
    rows, columns = np.array(one, np.float32).reshape(-1, 1, 4), np.array(other, np.float32).reshape(1, -1, 4)
    across, down = (
        (np.minimum(rows[..., axis + 2], columns[..., axis + 2]) - np.maximum(rows[..., axis], columns[..., axis]))
        for axis in (0, 1)
    )
    shared = across.clip(0) * down.clip(0)
    first, second = ((boxes[..., 2:] - boxes[..., :2]).prod(axis=-1) for boxes in (rows, columns))
    return shared / (first + second - shared), shared / np.minimum(first, second)
