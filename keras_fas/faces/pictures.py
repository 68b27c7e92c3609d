"""Crops as pictures for people."""

import cv2
import numpy as np

from keras_fas.faces.cropping import Crops

_TILE = 96


def heat(values: np.ndarray, size: int = _TILE) -> np.ndarray:
    """A map from 0 to 1 as an RGB square."""
    levels = cv2.resize(
        cv2.convertScaleAbs(np.clip(values, 0, 1), alpha=255), (size, size), interpolation=cv2.INTER_CUBIC
    )
    return cv2.applyColorMap(levels, cv2.COLORMAP_VIRIDIS)[..., ::-1]


def _tile(stream: str, crop: np.ndarray) -> np.ndarray:
    crop = cv2.resize(crop.astype(np.float32), (_TILE, _TILE), interpolation=cv2.INTER_NEAREST_EXACT)
    if stream == "depth" and crop.max() > 255:
        middle = crop[_TILE // 4 : -_TILE // 4, _TILE // 4 : -_TILE // 4]
        return heat(0.6 + (np.median(middle[middle > 0]) - crop) / 120) * (crop > 0)[..., None]
    picture = cv2.convertScaleAbs(crop, alpha=1 if crop.ndim == 3 else 255 / max(float(crop.max()), 1))
    return picture if crop.ndim == 3 else cv2.cvtColor(picture, cv2.COLOR_GRAY2RGB)


def side_by_side(crops: Crops) -> np.ndarray:
    """One capture's streams in a row. Metric depth is coloured by relief, and holes are black."""
    return np.hstack([_tile(stream, crop) for stream, crop in crops.items()])
