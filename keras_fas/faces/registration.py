"""Laying the left view over the right.

Under the best homography any flat object cancels, on any rig, and what remains is relief.
"""

import math
from typing import Any

import cv2
import numpy as np

from keras_fas.errors import Unusable
from keras_fas.faces.boxes import Box
from keras_fas.faces.matching import local_contrast, locate, pattern
from keras_fas.faces.sampling import whole_frame

NOT_THE_SAME_FACE = "the two views do not show the same face"
_FIT = 32  # the fit sees the crop at this size,
_RIM = 3  # less a rim that is mostly background,
_SLACK = 6  # and may look this far outside the crop in the left view
_NO_MASK: Any = None
_STOP = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 12, 5e-4)


def _scaling(scale: float, x: float = 0, y: float = 0) -> np.ndarray:
    """Maps pixel centres to those of a grid `scale` times as fine, whose corner lies at (x, y) there."""
    return np.array([[scale, 0, x + (scale - 1) / 2], [0, scale, y + (scale - 1) / 2], [0, 0, 1]])


class View:
    """The pixels round one square of a frame, halved and smoothed until one bilinear step can reach the crop's size."""

    def __init__(self, image: np.ndarray, square: Box, size: int, reach: float) -> None:
        wide = square.square(reach)
        x, y = max(math.floor(wide.x), 0), max(math.floor(wide.y), 0)
        self.pixels = image[y : math.ceil(wide.y + wide.height), x : math.ceil(wide.x + wide.width)]
        self.size = size
        self.from_crop = _scaling(square.width / size, square.x - x, square.y - y)
        while self.from_crop[0, 0] >= 2:
            self.pixels = cv2.pyrDown(self.pixels)
            self.from_crop[:2] /= 2
        if self.from_crop[0, 0] >= 1.4:
            self.pixels = cv2.GaussianBlur(self.pixels, (3, 3), 0)

    def crop(self, warp: np.ndarray | None = None, size: int | None = None) -> np.ndarray:
        """`warp` maps the pixels of the result to those of the plain crop."""
        matrix = self.from_crop if warp is None else self.from_crop @ warp
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return cv2.warpPerspective(self.pixels, matrix, (size or self.size,) * 2, None, flags, cv2.BORDER_REPLICATE)


def find_in_left(left: np.ndarray, right: np.ndarray, box: Box, hint: Box | None) -> Box:
    """Where the right view's face is in the left view: near `hint`, or anywhere."""
    zoom = left.shape[0] / right.shape[0]
    if hint and not 0.8 <= hint.side / (box.side * zoom) <= 1.25:  # less is only the detector's wobble
        zoom = hint.side / box.side
    region = hint.square(1.7) if hint else whole_frame(left)
    return locate(pattern(right, box.square(), box.side), left, region, box.side * zoom)[0]


def fit(left: View, right_crop: np.ndarray, homography: bool) -> tuple[np.ndarray, float]:
    """The left crop under the best homography or translation, and its correlation with the right crop."""
    slack = _SLACK * left.size / _FIT
    wide = left.crop(_scaling(1, -slack, -slack), int(left.size + 2 * slack + 0.5))
    target = _fitting_pattern(right_crop, _FIT)[_RIM:-_RIM, _RIM:-_RIM]
    start = _scaling(1, _SLACK + _RIM, _SLACK + _RIM)
    rows, motion = (3, cv2.MOTION_HOMOGRAPHY) if homography else (2, cv2.MOTION_TRANSLATION)
    try:
        match, found = cv2.findTransformECC(
            target, _fitting_pattern(wide, _FIT + 2 * _SLACK), start[:rows].astype(np.float32),
            motion, _STOP, _NO_MASK, 1,
        )  # fmt: skip
    except cv2.error:
        raise Unusable(NOT_THE_SAME_FACE) from None
    warp = np.eye(3)
    warp[:rows] = found
    enlarge = _scaling(left.size / _FIT)
    warp = enlarge @ _scaling(1, -_SLACK, -_SLACK) @ warp @ _scaling(1, -_RIM, -_RIM) @ _scaling(_FIT / left.size)
    return left.crop(warp), match


def _fitting_pattern(crop: np.ndarray, size: int) -> np.ndarray:
    small = cv2.resize(cv2.cvtColor(crop, cv2.COLOR_RGB2GRAY), (size, size), interpolation=cv2.INTER_AREA)
    return cv2.GaussianBlur(local_contrast(small), (3, 3), 0.8)
