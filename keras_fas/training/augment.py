"""Random changes to a batch of raw crops. None of them changes the geometry that makes a face live."""

import cv2
import numpy as np

from keras_fas.faces.cropping import Crops
from keras_fas.faces.framing import Framing
from keras_fas.streams import CHANNELS, STEREO
from keras_fas.training.recipe import Recipe


def augment(rng: np.random.Generator, batch: Crops, live: np.ndarray, recipe: Recipe, framing: Framing) -> None:
    """Change `batch` and `live` in place."""
    stereo = "left" in batch

    def some(share: float) -> np.ndarray:
        return np.flatnonzero(rng.random(len(live)) < share)

    if recipe.flip:
        mirror(batch, some(0.5))
        if stereo:  # rigs disagree on which camera is called left
            swap_views(batch, some(0.5))
    if recipe.warp:
        _warp(rng, batch)
    if stereo and recipe.flatten:
        _flatten(rng, batch, live, some(recipe.flatten))
    if stereo and recipe.clutter:
        for row in some(recipe.clutter):
            _clutter(rng, [batch[name][row] for name in STEREO])
    if recipe.recolour:
        _recolour(rng, batch)
    if recipe.remould and "depth" in batch and framing.depth_kind == "metric":
        for row in some(recipe.remould):
            _remould(rng, batch["depth"][row, ..., 0])
    for name in [name for name in batch if name not in framing.required]:
        if "depth" in batch:  # a real face's picture beside a sheet's depth is an attack, so depth decides
            chosen = some(recipe.swap_streams)
            batch[name][chosen] = batch[name][rng.integers(len(live), size=len(chosen))]
        batch[name][some(recipe.drop_streams)] = 0


def swap_views(batch: Crops, rows: np.ndarray) -> None:
    batch["left"][rows], batch["right"][rows] = batch["right"][rows], batch["left"][rows]


def mirror(batch: Crops, rows: np.ndarray) -> None:
    """In a mirror the left camera becomes the right."""
    for crops in batch.values():
        for row in rows:
            cv2.flip(crops[row], 1, crops[row])
    if "left" in batch:
        swap_views(batch, rows)


def _moved(crop: np.ndarray, matrix: np.ndarray, nearest: bool = False) -> np.ndarray:
    flags = cv2.INTER_NEAREST if nearest else cv2.INTER_LINEAR
    return cv2.warpAffine(crop, matrix, crop.shape[:2], None, flags, cv2.BORDER_REPLICATE).reshape(crop.shape)


def _warp(rng: np.random.Generator, batch: Crops) -> None:
    """MSFA's rotation, scale and crop, the same for every stream of a capture."""
    count, size = next(iter(batch.values())).shape[:2]
    for row in range(count):
        matrix = cv2.getRotationMatrix2D((size / 2, size / 2), rng.uniform(-15, 15), rng.uniform(0.9, 1.2))
        matrix[:, 2] += rng.uniform(-0.06, 0.06, 2) * size
        for name, crops in batch.items():
            crops[row] = _moved(crops[row], matrix, nearest=name == "depth")


def _flatten(rng: np.random.Generator, batch: Crops, live: np.ndarray, rows: np.ndarray) -> None:
    """Make a flat print of the same face, so that looking like the user's rig is no sign of life."""
    for row in rows:
        view = batch["right"][row].copy()
        for name in STEREO:
            matrix = np.eye(2, 3) + rng.normal(0, [0.002, 0.002, 0.08], (2, 3))
            noise = rng.standard_normal(view.shape, np.float32) * rng.uniform(0.2, 2)
            batch[name][row] = _moved(view, matrix) + noise
        live[row] = 0


def _remould(rng: np.random.Generator, depth: np.ndarray) -> None:
    """Vary relief as faces and sensors do: shallower hollows, a flatter or deeper face, hair or a hood close behind.

    Both classes get it, and it gives no sheet a face's shape.
    """
    valid, rim = depth > 0, len(depth) // 4
    middle = depth[rim:-rim:2, rim:-rim:2]
    if not middle.any():
        return
    level = np.median(middle[middle > 0])
    behind = np.where(valid, depth - level, 200)
    if rng.random() < 0.7:
        width = 2 * int(len(depth) * rng.uniform(0.07, 0.16)) + 1
        filled = cv2.morphologyEx(np.minimum(behind, 200), cv2.MORPH_OPEN, np.ones((width, width), np.uint8))
        behind += rng.uniform(0.3, 1) * np.clip(cv2.blur(filled, (3, 3)) - behind, -12, 0)
    if rng.random() < 0.5:
        start = rng.uniform(20, 70)
        behind = np.minimum(behind, start + (np.minimum(behind, 300) - start) * rng.uniform(0.03, 0.5))
    depth[:] = np.maximum(np.rint(level + behind * rng.uniform(0.65, 1.2)), 1) * valid


def _clutter(rng: np.random.Generator, views: list[np.ndarray]) -> None:
    """Unequal tone curves, a dimmer face, and something bright or dark at the rim, nearer or further than it."""
    size, angle = len(views[0]), rng.integers(4) * np.pi / 2 + rng.normal(0, 0.15)
    out, along = np.array([np.cos(angle), np.sin(angle)]), np.array([-np.sin(angle), np.cos(angle)])
    corner = size * (0.5 + rng.uniform(0.27, 0.5) * out + rng.uniform(-1, 0.2) * rng.choice([-1, 1]) * along)
    along = along if (corner - size / 2) @ along < 0.2 * size * rng.uniform(-1, 1) else -along
    parallax = size * rng.normal(0, [0.06, 0.02])
    dimming, level = rng.uniform(0.4, 1), rng.choice([rng.uniform(0, 60), rng.uniform(120, 255), 255])
    inset, inner_level = size * rng.uniform(0.03, 0.3), rng.uniform(0, 255)
    for view, shift in zip(views, (parallax, -parallax), strict=True):
        view *= dimming * rng.uniform(0.7, 1) * (1 + rng.uniform(-0.5, 0.5) * (1 - view / 255))
        for start, value in ((corner, level), (corner + inset * (out + along), inner_level)):
            points = start + shift + 2 * size * np.array([0 * out, out, out + along, along])
            mask = cv2.fillConvexPoly(
                np.zeros((size, size), np.uint8), (16 * points).astype(np.int32), 255, cv2.LINE_AA, 4
            )
            view += (value - view) * cv2.blur(mask, (2, 2))[..., None] * np.float32(1 / 255)


def _recolour(rng: np.random.Generator, batch: Crops) -> None:
    """Colour balance, contrast and haze: much the same for both views of a rig, but never equal."""
    count = len(next(iter(batch.values())))
    shared = rng.normal(0, 0.12, (count, 3)) + rng.uniform(-0.6, 0.1, (count, 1))
    haze = np.maximum(rng.normal(0, 20, (count, 1)), 0)
    for name, crops in batch.items():
        if CHANNELS[name] == 3:
            gains = np.exp(shared + rng.normal(0, 0.03, (count, 3)))
            for crop, gain, lift in zip(crops, gains, haze, strict=True):
                if crop.any():  # an absent stream stays absent
                    np.minimum(cv2.transform(crop, np.c_[np.diag(gain), np.repeat(lift, 3)]), 255, out=crop)
