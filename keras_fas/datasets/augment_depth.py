"""Random changes to one crop of metric depth, made in place."""

import cv2
import numpy as np


def flatten(rng: np.random.Generator, depth: np.ndarray) -> None:
    """Put a sheet in the face's place: at any tilt, and often with large holes."""
    size = len(depth)
    slope = rng.normal(0, rng.choice([25, 100, 200]), 2)  # millimetres across the crop
    sheet = (
        800
        + np.tensordot(slope, np.indices(depth.shape) / size - 0.5, 1)
        + rng.normal(0, rng.uniform(0, 2), depth.shape)
    )
    cells = int(rng.integers(2, 8))
    gaps = cv2.resize(rng.normal(size=(cells, cells)), (size, size), interpolation=cv2.INTER_CUBIC)
    depth[:] = np.rint(sheet).clip(1) * (gaps + rng.normal(0, 0.15, depth.shape) < rng.uniform(0, 2))


def jitter(rng: np.random.Generator, depth: np.ndarray) -> None:
    """Vary relief as faces and sensors do: shallower hollows, a flatter or deeper face, hair or a hood close behind.

    Both classes get it, and it gives no sheet a face's shape.
    """
    valid, rim = depth > 0, len(depth) // 4
    middle = depth[rim:-rim:3, rim:-rim:3]
    if not (known := np.sort(middle[middle > 0])).size:
        return
    level = np.float32(known[known.size // 2])
    behind = depth - level
    behind[~valid] = 200
    if rng.random() < 0.7:
        width = 2 * int(len(depth) * rng.uniform(0.07, 0.16)) + 1
        filled = cv2.morphologyEx(np.minimum(behind, 200), cv2.MORPH_OPEN, np.ones((width, width), np.uint8))
        behind += rng.uniform(0.3, 1) * np.clip(cv2.blur(filled, (3, 3)) - behind, -12, 0)
    if rng.random() < 0.5:
        start = rng.uniform(20, 70)
        behind = np.minimum(behind, start + (np.minimum(behind, 300) - start) * rng.uniform(0.03, 0.5))
    depth[:] = np.clip(level + 0.5 + behind * rng.uniform(0.65, 1.2), 1, 65535) * valid
