"""The lines between lanes and along the road's edges."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.spatial import KDTree

from carview.synthetic.flight.line import towards
from carview.synthetic.flight.traffic import Lane
from carview.synthetic.surfaces import Array

_STEP = 0.5
_LONGEST_STROKE = 10
# The cosine above which two lanes run side by side.
_PARALLEL = 0.8


def strokes(lanes: Sequence[Lane], *, dash: float, period: float, width: float) -> Iterator[Array]:
    """Outlines of paint: dashed between lanes that go the same way, solid elsewhere, and none across another road."""
    marked = [(lane, lane.centre.stations(_STEP)) for lane in lanes if lane.is_marked]
    if not marked:
        return
    centres = KDTree(np.vstack([lane.centre.at(along) for lane, along in marked]))
    # The last row answers for a query that finds no lane.
    directions = np.vstack([*(towards(lane.centre.heading(along)) for lane, along in marked), (np.nan, np.nan)])
    for lane, along in marked:
        own = towards(lane.centre.heading(along))
        for side in (1, -1):
            edge = side * lane.width / 2
            beside = centres.query(lane.centre.at(along, 2 * edge), distance_upper_bound=lane.width / 2)[1]
            around = centres.query(lane.centre.at(along, edge), k=60, distance_upper_bound=lane.width * 1.2)[1]
            is_crossed = (np.abs((directions[around] * own[:, None]).sum(axis=-1)) < _PARALLEL).any(axis=1)
            is_shared = (directions[beside] * own).sum(axis=-1) > _PARALLEL
            # Of two neighbours, the right one paints the line between them.
            painted = np.flatnonzero(~is_crossed & (~is_shared | ((side == 1) & (along % period < dash))))
            is_break = (np.diff(painted) > 1) | (np.diff(along[painted] // _LONGEST_STROKE) > 0)
            for run in np.split(along[painted], np.flatnonzero(is_break) + 1):
                if len(run):
                    yield lane.centre.band(run[0], run[-1] + _STEP, edge, width)
