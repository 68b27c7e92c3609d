"""Random changes to a batch of raw crops. A capture keeps its true geometry, or is relabelled as an attack."""

from collections.abc import Callable

import cv2
import numpy as np

from keras_fas.datasets import augment_depth, augment_stereo
from keras_fas.datasets.settings import FeedSettings
from keras_fas.faces.cropping import Crops
from keras_fas.faces.framing import Framing
from keras_fas.io.streams import CHANNELS, STEREO

Augment = Callable[[Crops], Crops]  # a user's own, from a float32 batch to another of the same shapes


def augment(
    rng: np.random.Generator, batch: Crops, subjects: np.ndarray, settings: FeedSettings, framing: Framing
) -> np.ndarray:
    """Change `batch`, which holds the cache's integers, in place. Returns the rows that were made attacks."""
    stereo, count, made = "left" in batch, len(subjects), np.zeros(0, int)

    def some(share: float) -> np.ndarray:
        return np.flatnonzero(rng.random(count) < share)

    if settings.flip:
        mirror(batch, some(0.5))
        if stereo:  # rigs disagree on which camera is called left
            swap_views(batch, some(0.5))
    if settings.warp:
        _warp(rng, batch, some(settings.warp))
    if stereo and settings.flatten:
        for row in (made := some(settings.flatten)):
            augment_stereo.flatten(rng, [batch[name][row] for name in STEREO])
    if stereo and settings.mismatch:
        made = np.r_[made, augment_stereo.mismatch(batch, some(settings.mismatch), subjects)]
    if stereo and settings.clutter:
        for row in some(settings.clutter):
            augment_stereo.clutter(rng, [batch[name][row] for name in STEREO])
    if stereo and settings.unequal_colour:
        for row in some(settings.unequal_colour):
            augment_stereo.other_camera(rng, batch[STEREO[rng.integers(2)]][row])
    if settings.recolour:
        _recolour(rng, batch)
    if settings.flatten and framing.depth_kind == "metric":
        for row in (made := some(settings.flatten)):
            augment_depth.flatten(rng, batch["depth"][row, ..., 0])
    if settings.depth_jitter and "depth" in batch and framing.depth_kind == "metric":
        for row in some(settings.depth_jitter):
            augment_depth.jitter(rng, batch["depth"][row, ..., 0])
    for name in [name for name in batch if name not in framing.required]:
        if "depth" in batch:  # a real face's picture beside a sheet's depth is an attack, so depth decides
            chosen = some(settings.swap_streams)
            batch[name][chosen] = batch[name][rng.integers(count, size=len(chosen))]
        batch[name][some(settings.drop_streams)] = 0
    return made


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


def _warp(rng: np.random.Generator, batch: Crops, rows: np.ndarray) -> None:
    """MSFA's rotation, scale and crop, the same for every stream of a capture."""
    size = next(iter(batch.values())).shape[1]
    for row in rows:
        matrix = cv2.getRotationMatrix2D((size / 2, size / 2), rng.uniform(-15, 15), rng.uniform(0.9, 1.2))
        matrix[:, 2] += rng.uniform(-0.06, 0.06, 2) * size
        for name, crops in batch.items():
            crops[row] = _moved(crops[row], matrix, nearest=name == "depth")


def _recolour(rng: np.random.Generator, batch: Crops) -> None:
    """Colour balance, contrast and haze: much the same for both views of a rig, but never equal."""
    count = len(next(iter(batch.values())))
    shared = rng.normal(0, 0.12, (count, 3)) + rng.uniform(-0.6, 0.1, (count, 1))
    haze = np.maximum(rng.normal(0, 20, (count, 1)), 0)
    for name, crops in batch.items():
        if CHANNELS[name] == 3:
            matrices = np.empty((count, 3, 4))
            matrices[..., :3] = np.exp(shared + rng.normal(0, 0.03, (count, 3)))[..., None] * np.eye(3)
            matrices[..., 3] = haze
            for crop, matrix in zip(crops, matrices, strict=True):
                if name != "rgb" or crop[::4, ::4].any():  # an absent stream stays absent
                    cv2.transform(crop, matrix, crop)
