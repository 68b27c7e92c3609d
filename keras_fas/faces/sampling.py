"""Reading a grid of pixels from a frame, in arithmetic that Kotlin repeats exactly without OpenCV."""

import cv2
import numpy as np

from keras_fas.faces.boxes import Box
from keras_fas.utils.errors import InputError

_TURNS = {90: cv2.ROTATE_90_CLOCKWISE, 180: cv2.ROTATE_180, 270: cv2.ROTATE_90_COUNTERCLOCKWISE}


def _positions(start: float, length: float, count: int) -> np.ndarray:
    return np.floor(start + (np.arange(count) + 0.5) * (length / count)).astype(np.intp)


def sample(image: np.ndarray, region: Box, width: int, height: int) -> np.ndarray:
    """The pixel under the centre of each cell of a grid laid over `region`; zero outside the frame."""
    rows, columns = _positions(region.y, region.height, height), _positions(region.x, region.width, width)
    top, bottom = rows.searchsorted((0, image.shape[0]))
    left, right = columns.searchsorted((0, image.shape[1]))
    grid = np.zeros((height, width, *image.shape[2:]), image.dtype)
    if left < right:
        first, last = columns[left], columns[right - 1]
        strip = image[rows[top:bottom], first : last + 1]
        grid[top:bottom, left:right] = strip.take(columns[left:right] - first, 1)
    return grid


def sample_smoothly(image: np.ndarray, region: Box, size: int) -> np.ndarray:
    """The rounded mean of four samples in each cell."""
    fine = sample(image, region, 2 * size, 2 * size).astype(np.int32)
    rows = fine[::2] + fine[1::2]
    return ((rows[:, ::2] + rows[:, 1::2] + 2) >> 2).astype(image.dtype)


def whole_frame(image: np.ndarray) -> Box:
    return Box(0, 0, image.shape[1], image.shape[0])


def quarter_turns(rotation: object) -> int:
    """A clockwise rotation as 0, 90, 180 or 270 degrees."""
    if rotation not in range(-360, 361, 90):
        raise InputError(f"The rotation {rotation!r} is no quarter turn. Give 0, 90, 180 or 270 degrees clockwise.")
    return int(rotation) % 360  # type: ignore[call-overload]


def upright(image: np.ndarray, rotation: int) -> np.ndarray:
    """The frame, turned clockwise by this many degrees."""
    return cv2.rotate(image, _TURNS[turn]) if (turn := quarter_turns(rotation)) else image
