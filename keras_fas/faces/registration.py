"""Laying the left view over the right.

Under the best homography any flat object cancels, on any rig, and what remains is relief.
"""

import math
from typing import Any, NamedTuple

import cv2
import numpy as np

from keras_fas.faces.boxes import Box
from keras_fas.faces.matching import local_contrast, locate, pattern
from keras_fas.faces.sampling import whole_frame

_FIT = 32  # the fit sees the crop at this size,
_SLACK = 6  # and may look this far outside it in the left view
_NO_MASK: Any = None


class Part(NamedTuple):
    """How much of the face registers the views."""

    share: float  # of the box's side, in the search
    rim: int  # of the fit's pixels, left out on each side
    steps: int  # of the fit, at most
    least_gain: float  # in correlation, for it to take another


WHOLE = Part(1.0, 3, 12, 5e-4)
# This is not misled by a bold background, or by something beside the face. It swings if it is left to run on.
MIDDLE = Part(0.65, 6, 4, 0)
TO_THE_EDGES = Part(1.0, 1, 4, 0)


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


def find_in_left(left: np.ndarray, right: np.ndarray, box: Box, hint: Box | None, part: Part = WHOLE) -> Box:
    """Where the right view's face is in the left view: near `hint`, or anywhere."""
    zoom = left.shape[0] / right.shape[0]
    if hint and not 0.8 <= hint.side / (box.side * zoom) <= 1.25:  # less is only the detector's wobble
        zoom = hint.side / box.side
    region = hint.square(1.7) if hint else whole_frame(left)
    side = box.side * part.share
    return locate(pattern(right, box.square(part.share), side), left, region, side * zoom)[0].square(1 / part.share)


def fit(left: View, right_crop: np.ndarray, homography: bool, part: Part = WHOLE) -> tuple[np.ndarray, float]:
    """The left crop under the best homography or translation, and its correlation with the right crop.

    A fit that diverges gives the plain crop, and a correlation of -1.
    """
    slack, rim = _SLACK * left.size / _FIT, part.rim
    wide = left.crop(_scaling(1, -slack, -slack), int(left.size + 2 * slack + 0.5))
    target = _fitting_pattern(right_crop, _FIT)[rim:-rim, rim:-rim]
    start = _scaling(1, _SLACK + rim, _SLACK + rim)
    rows, motion = (3, cv2.MOTION_HOMOGRAPHY) if homography else (2, cv2.MOTION_TRANSLATION)
    try:
        match, found = cv2.findTransformECC(
            target, _fitting_pattern(wide, _FIT + 2 * _SLACK), start[:rows].astype(np.float32),
            motion, (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, part.steps, part.least_gain), _NO_MASK, 1,
        )  # fmt: skip
    except cv2.error:
        return left.crop(), -1.0
    warp = np.eye(3)
    warp[:rows] = found
    enlarge = _scaling(left.size / _FIT)
    warp = enlarge @ _scaling(1, -_SLACK, -_SLACK) @ warp @ _scaling(1, -rim, -rim) @ _scaling(_FIT / left.size)
    return left.crop(warp), match


def further_looks(left: np.ndarray, right: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
    """Registered crops fitted again, by the middle and enlarged, then to the edges and reduced; then all mirrored."""
    size = len(left)

    def view(crop: np.ndarray) -> View:
        return View(crop, whole_frame(crop), size, 1)

    def zoomed(crop: np.ndarray, zoom: float) -> np.ndarray:
        corner = size * (1 - 1 / zoom) / 2
        return view(crop).crop(_scaling(1 / zoom, corner, corner))

    looks = [
        (zoomed(fit(view(left), right, True, part)[0], zoom), zoomed(right, zoom))
        for part, zoom in ((MIDDLE, 1.1), (TO_THE_EDGES, 0.9))
    ]
    return looks + [(one[:, ::-1], other[:, ::-1]) for one, other in ((left, right), *looks)]


def _fitting_pattern(crop: np.ndarray, size: int) -> np.ndarray:
    small = cv2.resize(cv2.cvtColor(crop, cv2.COLOR_RGB2GRAY), (size, size), interpolation=cv2.INTER_AREA)
    return cv2.GaussianBlur(local_contrast(small), (3, 3), 0.8)
