"""SLNet's published alignment, on one of dlib's 68 landmarks."""

from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from keras_fas.faces.boxes import Box
from keras_fas.utils.errors import InputError

_RIGHT_EYE_OUTER_CORNER = 36


@cache
def load_predictor(path: Path) -> Any:
    import dlib

    try:
        predictor = dlib.shape_predictor(str(path))
        if predictor(np.zeros((8, 8), np.uint8), dlib.rectangle(0, 0, 7, 7)).num_parts == 68:
            return predictor
    except RuntimeError:
        pass
    raise InputError(f"{path} is not dlib's 68-landmark model. Give shape_predictor_68_face_landmarks.dat.")


def eye_corner(image: np.ndarray, box: Box, model: Path) -> tuple[int, int]:
    import dlib

    x, y, width, height = map(int, box.rounded())
    shape = load_predictor(model)(np.ascontiguousarray(image), dlib.rectangle(x, y, x + width - 1, y + height - 1))
    point = shape.part(_RIGHT_EYE_OUTER_CORNER)
    return point.x, point.y
