"""Random changes to one capture's `[left, right]` crops, made in place."""

import cv2
import numpy as np

_LEVELS = np.arange(256)


def flatten(rng: np.random.Generator, views: list[np.ndarray]) -> None:
    """Make a flat print of the same face, so that looking like the user's rig is no sign of life."""
    picture = views[1].copy()
    for view in views:
        matrix = np.eye(2, 3) + rng.normal(0, [0.002, 0.002, 0.08], (2, 3))
        noise = rng.standard_normal(view.shape, np.float32) * rng.uniform(0.2, 2)
        moved = cv2.warpAffine(picture, matrix, view.shape[:2], borderMode=cv2.BORDER_REPLICATE)
        view[:] = cv2.add(moved, noise, dtype=cv2.CV_8U)


def clutter(rng: np.random.Generator, views: list[np.ndarray]) -> None:
    """Unequal tone curves, a dimmer face, and something bright or dark at the rim, nearer or further than it."""
    size, angle = len(views[0]), rng.integers(4) * np.pi / 2 + rng.normal(0, 0.15)
    out, along = np.array([np.cos(angle), np.sin(angle)]), np.array([-np.sin(angle), np.cos(angle)])
    corner = size * (0.5 + rng.uniform(0.27, 0.5) * out + rng.uniform(-1, 0.2) * rng.choice([-1, 1]) * along)
    along = along if (corner - size / 2) @ along < 0.2 * size * rng.uniform(-1, 1) else -along
    parallax = size * rng.normal(0, [0.06, 0.02])
    dimming, level = rng.uniform(0.4, 1), rng.choice([rng.uniform(0, 60), rng.uniform(120, 255), 255])
    inset, inner_level = size * rng.uniform(0.03, 0.3), rng.uniform(0, 255)
    outline = 2 * size * np.array([0 * out, out, out + along, along])
    for view, shift in zip(views, (parallax, -parallax), strict=True):
        tones = _LEVELS * dimming * rng.uniform(0.7, 1) * (1 + rng.uniform(-0.5, 0.5) * (1 - _LEVELS / 255))
        cv2.LUT(view, (tones + 0.5).astype(np.uint8), view)
        for start, value in ((corner, level), (corner + inset * (out + along), inner_level)):
            points = (16 * (start + shift + outline)).astype(np.int32)
            cv2.fillConvexPoly(view, points, (float(value),) * 3, cv2.LINE_AA, 4)
