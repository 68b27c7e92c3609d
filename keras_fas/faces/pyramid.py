"""The pixels that the face detector reads, in training and in use."""

import cv2
import numpy as np

CANVAS = 256  # side of the square on which a frame is laid out at three sizes
SHORT_SIDE = 192  # of the largest, at most; the two smaller ones lie beside it
STEP = 3  # from one size to the next
CROP = 48  # side of a candidate's crop,
MARGIN = 1.6  # and what it covers, in sides of the face


class Pyramid:
    """One grey or depth frame at falling sizes. Depth is never averaged, which would invent distances at holes."""

    def __init__(self, image: np.ndarray, depth: bool) -> None:
        self.depth, self.halves = depth, [image]
        self.flags = (cv2.INTER_NEAREST if depth else cv2.INTER_LINEAR) | cv2.WARP_INVERSE_MAP

    def _level(self, step: float) -> tuple[np.ndarray, int]:
        """The frame, halved until samples `step` pixels apart skip little of it, and the factor by which it shrank."""
        number = 0
        while not self.depth and step >= 1.5 * 2**number and min(self.halves[number].shape) >= 2:
            if (number := number + 1) == len(self.halves):
                height, width = (side // 2 for side in self.halves[-1].shape)
                self.halves.append(cv2.resize(self.halves[-1][: 2 * height, : 2 * width], (width, height)))
        return self.halves[number], 2**number

    def resized(self, width: int, height: int) -> np.ndarray:
        image, _ = self._level(self.halves[0].shape[1] / width)
        across, down = image.shape[1] / width, image.shape[0] / height
        matrix = np.array([[across, 0, (across - 1) / 2], [0, down, (down - 1) / 2]])
        return cv2.warpAffine(image, matrix, (width, height), None, self.flags, cv2.BORDER_REPLICATE)  # beats `resize`

    def canvas(self) -> tuple[np.ndarray, list[tuple[int, int, int, int]]]:
        """The three sizes on one square, and the (x, y, width, height) of each."""
        height, width = self.halves[0].shape
        scale = min(CANVAS / max(height, width), SHORT_SIDE / min(height, width))
        canvas, places, level, offset = np.zeros((CANVAS, CANVAS), self.halves[0].dtype), [], self, 0
        for number in range(3):
            across, down = (max(round(side * scale / STEP**number), 1) for side in (width, height))
            x, y = (offset, SHORT_SIDE * bool(number))[:: 1 if width >= height else -1]
            canvas[y : y + down, x : x + across] = pixels = level.resized(across, down)
            places.append((x, y, across, down))
            level, offset = Pyramid(pixels, self.depth), CANVAS // 2 * bool(number)
        return canvas, places

    def crop(self, x: float, y: float, side: float) -> np.ndarray:
        """The square round a face with this centre and side; zero outside the frame."""
        image, factor = self._level(step := MARGIN * side / CROP)
        step, first = step / factor, (1 - CROP) / 2
        matrix = np.array([[step, 0, x / factor + first * step - 0.5], [0, step, y / factor + first * step - 0.5]])
        return cv2.warpAffine(image, matrix, (CROP, CROP), None, self.flags)
