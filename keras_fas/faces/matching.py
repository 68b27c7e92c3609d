"""Finding a face again, in the other view, by its pattern of local contrast."""

import cv2
import numpy as np

from keras_fas.faces.boxes import Box
from keras_fas.faces.sampling import sample

FACE_CELLS = 40  # samples across the face; the search runs at half of this


def local_contrast(grey: np.ndarray) -> np.ndarray:
    """Detail over its local strength, which exposure and colour balance barely change."""
    grey = grey.astype(np.float32)
    detail = grey - cv2.GaussianBlur(grey, (9, 9), 2)
    return detail / cv2.sqrt(cv2.GaussianBlur(detail * detail, (9, 9), 2) + 4)


def pattern(image: np.ndarray, region: Box, face_side: float) -> np.ndarray:
    """Local contrast of the green channel in `region`, at the scale of the search."""
    step = face_side / FACE_CELLS
    width, height = int(region.width / step + 0.5), int(region.height / step + 0.5)
    grey = image[..., 1] if image.ndim == 3 else image
    cells = sample(grey, Box(region.x, region.y, width * step, height * step), width, height)
    return local_contrast(cv2.pyrDown(cells))


def locate(face: np.ndarray, image: np.ndarray, region: Box, face_side: float) -> tuple[Box, float]:
    """The square in `region` that best matches the `face` pattern, and the correlation there."""
    if min(region.width, region.height) < face_side:
        region = Box(region.x, region.y, max(region.width, face_side), max(region.height, face_side))
    scene = pattern(image, region, face_side)
    scene[::8] += 0.02  # faint stripes: on a blank wall, the correlation would be one rounding error over another
    scores = cv2.matchTemplate(scene, face, cv2.TM_CCOEFF_NORMED)
    _, best, _, (column, row) = cv2.minMaxLoc(scores)
    step = 2 * face_side / FACE_CELLS
    return Box(region.x + column * step, region.y + row * step, face_side, face_side), best
