"""Homographies on arrays of points. A matrix is 3 × 3, or there is one for each point."""

import numpy as np


def mapped(matrices: np.ndarray, points: np.ndarray) -> np.ndarray:
    projected = _projected(matrices, points)
    return np.asarray(projected[..., :2] / projected[..., 2:])


def derivatives(matrices: np.ndarray, points: np.ndarray) -> np.ndarray:
    """The 2 × 2 linear map that a homography is close to each point."""
    depth = _projected(matrices, points)[..., 2, None, None]
    return np.asarray((matrices[..., :2, :2] - mapped(matrices, points)[..., None] * matrices[..., 2:, :2]) / depth)


def pixel_sizes(matrices: np.ndarray, points: np.ndarray) -> np.ndarray:
    """The length on the ground of a pixel along a row, which a tilt does not foreshorten."""
    return np.asarray(np.linalg.norm(derivatives(matrices, points)[..., 0], axis=-1))


def similarity(turn: complex, shift: complex = 0) -> np.ndarray:
    """The matrix of z → turn × z + shift."""
    return np.array([[turn.real, -turn.imag, shift.real], [turn.imag, turn.real, shift.imag], [0, 0, 1]])


def as_complex(points: np.ndarray) -> np.ndarray:
    return np.asarray(points[..., 0] + 1j * points[..., 1])


def as_points(numbers: np.ndarray) -> np.ndarray:
    return np.stack([numbers.real, numbers.imag], axis=-1)


def _projected(matrices: np.ndarray, points: np.ndarray) -> np.ndarray:
    return np.asarray(matrices[..., 0] * points[..., :1] + matrices[..., 1] * points[..., 1:] + matrices[..., 2])
