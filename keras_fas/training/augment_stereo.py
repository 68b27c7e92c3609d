"""Random changes to stereo crops, made in place. `views` are one capture's `[left, right]`."""

import cmath
import math

import cv2
import numpy as np

from keras_fas.faces.cropping import Crops

_LEVELS = np.arange(256)
_ARCH = _LEVELS * (1 - _LEVELS / 255)


def flatten(rng: np.random.Generator, views: list[np.ndarray]) -> None:
    """Make a flat print of the same face, so that looking like the user's rig is no sign of life."""
    picture = views[1].copy()
    for view in views:
        matrix = np.eye(2, 3) + rng.normal(0, [0.002, 0.002, 0.08], (2, 3))
        noise = rng.standard_normal(view.shape, np.float32) * rng.uniform(0.2, 2)
        moved = cv2.warpAffine(picture, matrix, view.shape[:2], borderMode=cv2.BORDER_REPLICATE)
        view[:] = cv2.add(moved, noise, dtype=cv2.CV_8U)


def mismatch(batch: Crops, rows: np.ndarray, subjects: np.ndarray) -> np.ndarray:
    """Give each row the left view of the other subject who looks most like it. Returns the rows that had one."""
    rim = batch["right"].shape[1] // 8
    looks = batch["right"][:, rim:-rim:3, rim:-rim:3, 1].astype(np.float32)
    looks = np.diff(looks, axis=1).reshape(len(looks), -1)
    likeness = np.einsum("ik,jk", looks[rows], looks) / (np.linalg.norm(looks, axis=1) + 1)
    other = subjects[rows, None] != subjects
    partners, possible = np.where(other, likeness, -np.inf).argmax(1), other.any(1)
    batch["left"][rows[possible]] = batch["left"][partners[possible]]
    return rows[possible]


def clutter(rng: np.random.Generator, views: list[np.ndarray]) -> None:
    """Unequal tone curves, a dimmer face, and something bright or dark at the rim, nearer or further than it."""
    size, count = len(views[0]), len(views)
    side, reach, slide, sign, turn, dimming, pick, dark, bright, inset, inner = rng.random(11).tolist()
    tilt, *parallax = rng.normal(0, [0.15, 0.06, 0.02]).tolist()
    out = cmath.exp(1j * (int(4 * side) * math.pi / 2 + tilt))  # points of the crop are complex numbers
    slide = (1.2 * slide - 1) * math.copysign(1, sign - 0.5)
    corner = 0.5 + 0.5j + out * (0.27 + 0.23 * reach + 1j * slide)
    along = 1j * out * (1 if slide < 0.4 * turn - 0.2 else -1)
    starts = np.array([corner, corner + (0.03 + 0.27 * inset) * (out + along)])
    shapes = starts[:, None] + 2 * np.array([0, out, out + along, along])
    shifted = shapes + np.array([1, -1])[:, None, None] * complex(*parallax)
    outlines = (16 * size * shifted[..., None]).view(float).astype(np.int32)
    levels = (60 * dark, 120 + 135 * bright, 255)[int(3 * pick)], 255 * inner
    gains, bends = rng.uniform([0.7, -0.5], [1, 0.5], (count, 2)).T[..., None]
    tones = ((0.4 + 0.6 * dimming) * gains * (_LEVELS + bends * _ARCH) + 0.5).astype(np.uint8)
    for view, table, polygons in zip(views, tones, outlines, strict=True):
        cv2.LUT(view, table, view)
        for points, level in zip(polygons, levels, strict=True):
            cv2.fillConvexPoly(view, points, (level,) * 3, cv2.LINE_AA, 4)
