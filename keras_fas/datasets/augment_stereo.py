"""Random changes to stereo crops, made in place. `views` are one capture's `[left, right]`."""

import cmath
import math

import cv2
import numpy as np

from keras_fas.faces.cropping import Crops

_LEVELS = np.arange(256.0)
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


def other_camera(rng: np.random.Generator, view: np.ndarray) -> None:
    """One view as a grey camera would see it, or one with another saturation, hue and white balance."""
    grey = np.tile(rng.dirichlet([3, 5, 2]), (3, 1))
    colour = grey + rng.uniform(0.4, 1.4) * (np.eye(3) - grey) + rng.normal(0, 0.04, (3, 3))
    cv2.transform(view, grey if rng.random() < 0.35 else colour * np.exp(rng.normal(0, 0.12, (3, 1))), view)


def clutter(rng: np.random.Generator, views: list[np.ndarray]) -> None:
    """Unequal tone curves, a dimmer face, and something bright or dark at the rim, nearer or further than it."""
    side, reach, slide, sign, turn, dimming, pick, dark, bright, inset, inner = rng.random(11).tolist()
    tilt, across, down = rng.standard_normal(3).tolist()
    out = cmath.exp(1j * (int(4 * side) * math.pi / 2 + 0.15 * tilt))  # points of the crop are complex numbers
    slide = (1.2 * slide - 1) * math.copysign(1, sign - 0.5)
    corner, parallax = 0.5 + 0.5j + out * (0.27 + 0.23 * reach + 1j * slide), 0.06 * across + 0.02j * down
    along = 1j * out * (1 if slide < 0.4 * turn - 0.2 else -1)
    starts = corner, corner + (0.03 + 0.27 * inset) * (out + along)
    levels = (60 * dark, 120 + 135 * bright, 255)[int(3 * pick)], 255 * inner
    for view, shift, (gain, bend) in zip(views, (parallax, -parallax), rng.random((2, 2)).tolist(), strict=True):
        tones = (0.4 + 0.6 * dimming) * (0.7 + 0.3 * gain) * (_LEVELS + (bend - 0.5) * _ARCH) + 0.5
        cv2.LUT(view, tones.astype(np.uint8), view)
        for start, level in zip(starts, levels, strict=True):
            points = [16 * len(view) * (start + 2 * edge + shift) for edge in (0, out, out + along, along)]
            outline = np.array([(int(point.real), int(point.imag)) for point in points], np.int32)
            cv2.fillConvexPoly(view, outline, (level,) * 3, cv2.LINE_AA, 4)
