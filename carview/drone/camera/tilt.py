"""How far the camera looks ahead of straight down. A gimbal holds that angle, and keeps the horizon level."""

from dataclasses import dataclass

import numpy as np

from carview.drone.camera.geometry import as_complex, as_points, mapped, pixel_sizes
from carview.drone.detections import centres

# A drone's usual lens, in longer sides of the picture. Only a turn shows another.
_FOCAL = 0.75
_STEEPEST = np.radians(75)
_TELLING_SHIFT, _TELLING_FLIGHT = 0.08, 0.5
_MOST_MOVES = 60
# A car's width and height, in its lengths.
_WIDTH, _HEIGHT = 0.41, 0.25


@dataclass(frozen=True)
class Tilt:
    size: tuple[int, int]
    angle: float = 0.0
    focal: float = _FOCAL

    @property
    def levelling(self) -> np.ndarray:
        """From pixels to the view from straight above: y up, and a unit to a pixel at the centre, which is 0."""
        (width, height), focal = self.size, self.focal * max(self.size)
        centring = np.array([[1, 0, -width / 2], [0, -1, height / 2], [0, 0, 1]])
        return np.asarray([[1, 0, 0], [0, 1 / np.cos(self.angle), 0], [0, -np.tan(self.angle) / focal, 1]] @ centring)

    def shows_ground(self, points: np.ndarray) -> np.ndarray:
        """Towards the horizon a pixel spans so many metres that nothing can be measured."""
        return np.asarray(points @ self.levelling[2, :2] + self.levelling[2, 2] > 0.2)

    def car_lengths(self, boxes: np.ndarray) -> np.ndarray:
        """In pixels, of cars with these boxes. A box's proportions tell how its car is turned."""
        width, height = (boxes[:, 2:] - boxes[:, :2]).T
        sight = self.angle + np.arctan((self.size[1] / 2 - centres(boxes)[:, 1]) / (self.focal * max(self.size)))
        foreshortening = np.maximum(np.cos(sight) / np.cos(sight - self.angle), 0.2)
        lengths = np.maximum(width, height)
        for _ in range(4):
            depth = np.maximum(height - _HEIGHT * np.sin(self.angle) * lengths, height / 4) / foreshortening
            slant = ((width - depth) / (width + depth) * (1 + _WIDTH) / (1 - _WIDTH)).clip(-1, 1)
            lengths = (lengths + (width + depth) * np.sqrt((1 + slant**2) / 2) / (1 + _WIDTH)) / 2
        return np.asarray(lengths)


def find_tilt(size: tuple[int, int], steps: np.ndarray, boxes: np.ndarray) -> Tilt:
    """From the ground's motion in one shot or, if the drone hardly flies, from how vehicles shrink up the picture."""
    # Where the traffic is, since the top of the picture may be sky.
    top = min(np.quantile(centres(boxes)[:, 1], 0.1), size[1] * 0.4) if len(boxes) else size[1] * 0.4
    grid = np.stack(np.meshgrid(np.linspace(0.1, 0.9, 3) * size[0], np.linspace(top, size[1] * 0.9, 3)), axis=-1)
    points = grid.reshape(-1, 2)
    steepest = min(_STEEPEST, np.arctan2(0.8 * _FOCAL * max(size), size[1] / 2 - top))
    moves, pose = [], np.eye(3)
    for step in steps:
        pose = pose @ step
        if np.linalg.norm((moved := mapped(pose, points)) - points, axis=1).max() > _TELLING_SHIFT * max(size):
            moves.append(moved)
            pose = np.eye(3)
    # On the spot, most motion is the gimbal's or the zoom's, which says nothing of the ground.
    flown = sum(np.linalg.norm((moved - points).mean(axis=0)) for moved in moves) / max(size)
    if flown < _TELLING_FLIGHT and ((by_sizes := _from_sizes(size, boxes, steepest)).angle or not moves):
        return by_sizes
    return _from_moves(size, points, np.array(moves[:: 1 + len(moves) // _MOST_MOVES]), steepest)


def _from_moves(size: tuple[int, int], points: np.ndarray, moved: np.ndarray, steepest: float) -> Tilt:
    """Seen from straight above, flying, turning and climbing only shift, turn and scale the ground."""
    from scipy.optimize import least_squares

    def misfit(values: np.ndarray) -> np.ndarray:
        levelling = Tilt(size, values[0], _FOCAL * np.exp(values[1])).levelling
        before, after = as_complex(mapped(levelling, points)), as_complex(mapped(levelling, moved))
        before, middle = before - before.mean(), after.mean(axis=1, keepdims=True)
        turn = ((after - middle) @ before.conj() / (before @ before.conj()))[:, None]
        pixels = mapped(np.linalg.inv(levelling), as_points(turn * before + middle)) - moved
        return np.append(pixels.ravel() * 1000 / max(size), 5 * values[1])

    bounds = (-0.2, -0.5), (steepest, 0.9)
    angle, zoom = least_squares(misfit, (0.1, 0), bounds=bounds, loss="soft_l1").x
    return Tilt(size, float(angle), float(_FOCAL * np.exp(zoom)))


def _from_sizes(size: tuple[int, int], boxes: np.ndarray, steepest: float) -> Tilt:
    if len(boxes) < 50:
        return Tilt(size)
    boxes = boxes[:: 1 + len(boxes) // 5000]
    bands = np.array_split(np.argsort(centres(boxes)[:, 1]), 6)

    def unevenness(tilt: Tilt) -> float:
        lengths = tilt.car_lengths(boxes) * pixel_sizes(tilt.levelling, centres(boxes))
        # A low quantile, so that a lane of trucks does not pass for being nearer.
        return float(np.log([np.quantile(lengths[band], 0.3) for band in bands]).std())

    best = min((Tilt(size, float(angle)) for angle in np.linspace(0, steepest, 30)), key=unevenness)
    level = unevenness(Tilt(size))
    return best if level > 0.08 and unevenness(best) < level / 2 else Tilt(size)
