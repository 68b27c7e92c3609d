"""Face boxes, and how common detectors draw them."""

import math
import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from keras_fas.utils.errors import InputError

MAX_COORDINATE = 100_000
SAME_FACE = 0.6  # two detections are of one face if this share of one box lies inside the other

# Against dlib's square: width, height, and how far down the centre lies. YuNet's row is the mean over
# 60 synthetic portraits; the other two are estimates from how those detectors frame a face.
CONVENTIONS = {
    "dlib": (1.0, 1.0, 0.0),
    "yunet": (0.92, 1.23, -0.085),
    "mlkit": (1.16, 1.16, -0.05),
    "blazeface": (1.05, 1.05, 0.02),
}


class Box(NamedTuple):
    """Left, top, width and height in pixels."""

    x: float
    y: float
    width: float
    height: float

    @classmethod
    def parse(cls, value: str | Sequence[float] | np.ndarray) -> "Box":
        """Read four numbers, given as a sequence or as text with spaces, commas or semicolons between."""
        parts: Sequence[str | float] | np.ndarray = value
        if isinstance(value, str) and not "".join(parts := value.split()).isdecimal():
            parts = [part.replace(",", ".") for part in re.split(r",?[\s;]+", value.strip("()[] "))]
            if len(parts) != 4:
                parts = re.split(r"\s*,\s*", value.strip("()[] "))
        try:
            box = cls(*map(float, parts))
        except (TypeError, ValueError):
            raise InputError(f"The box {value!r} is not four numbers. Write x y width height.") from None
        if not all(abs(number) < MAX_COORDINATE for number in box) or min(box.width, box.height) <= 0:
            raise InputError(f"The box {value!r} is out of range. Give pixels, with a positive width and height.")
        return box

    @property
    def centre(self) -> tuple[float, float]:
        return self.x + self.width / 2, self.y + self.height / 2

    @property
    def side(self) -> float:
        """The side of the square of equal area."""
        return math.sqrt(self.width * self.height)

    def square(self, margin: float = 1.0) -> "Box":
        (x, y), side = self.centre, self.side * margin
        return Box(x - side / 2, y - side / 2, side, side)

    def grown(self, factor: float) -> "Box":
        (x, y), width, height = self.centre, self.width * factor, self.height * factor
        return Box(x - width / 2, y - height / 2, width, height)

    def scaled(self, across: float, down: float) -> "Box":
        """The box in a resized image."""
        return Box(self.x * across, self.y * down, self.width * across, self.height * down)

    def shifted(self, across: float, down: float) -> "Box":
        return Box(self.x + across, self.y + down, self.width, self.height)

    def rounded(self) -> "Box":
        return Box(*(round(number) for number in self))

    def share_inside(self, other: "Box") -> float:
        """How much of this box lies inside the other."""
        across = min(self.x + self.width, other.x + other.width) - max(self.x, other.x)
        down = min(self.y + self.height, other.y + other.height) - max(self.y, other.y)
        return max(across, 0) * max(down, 0) / (self.width * self.height)

    def __str__(self) -> str:
        return " ".join(f"{number:g}" for number in self)


def _reshaped(box: Box, wider: float, taller: float, across: float, down: float) -> Box:
    (x, y), width, height = box.centre, box.width * wider, box.height * taller
    return Box(x + across * box.side - width / 2, y + down * box.side - height / 2, width, height)


def restyle(box: Box, convention: str) -> Box:
    """Redraw one of dlib's boxes as another detector would."""
    wider, taller, down = CONVENTIONS[convention]
    return _reshaped(box, wider, taller, 0, down)


def jitter(box: Box, seed: int) -> Box:
    """Move and resize a box by about as much as detectors disagree. A seed always gives the same change."""
    grow, across, down = np.random.default_rng(seed).uniform(-1, 1, 3).tolist()
    return _reshaped(box, 1.2**grow, 1.2**grow, 0.16 * across, 0.16 * down)
