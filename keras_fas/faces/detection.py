"""Face detectors. A detector is any function from an 8-bit grey or RGB image to a list of boxes."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from keras_fas.faces.boxes import Box
from keras_fas.utils.errors import InputError, NoFace, Unusable

Detector = Callable[[np.ndarray], Sequence[Sequence[float]]]

SIMILAR_SIZE = 0.7  # a second face at least this share of the largest one's side makes a frame ambiguous
_HOG_WINDOW = 80
_lock = threading.Lock()  # neither dlib's detector nor OpenCV's may be shared between threads


def _resized(image: np.ndarray, scale: float) -> np.ndarray:
    while scale <= 0.4:
        image, scale = cv2.pyrDown(image), 2 * scale
    size = [max(round(side * scale), 1) for side in image.shape[1::-1]]
    return cv2.resize(image, size)


@cache
def _hog() -> Any:
    import dlib

    return dlib.get_frontal_face_detector()


def hog(image: np.ndarray) -> list[Box]:
    """dlib's detector: at reduced size first, and larger only while it finds nothing it can be sure of.

    A face that barely fills the detector's window may have a neighbour that barely does not.
    """
    grey = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY) if image.ndim == 3 else image
    short, long = sorted(grey.shape)
    scales = [size / short for size in (264, 480) if size < 0.9 * short] + [1.0] + [2.0] * (long <= 400)
    faces: list[Box] = []
    for scale in scales:
        with _lock:
            found = _hog()(_resized(grey, scale))
        boxes = [Box(r.left(), r.top(), r.width(), r.height()).scaled(1 / scale, 1 / scale) for r in found]
        if faces:
            return boxes if len(boxes) >= len(faces) else faces
        faces = boxes
        if faces and max(face.side for face in faces) * scale > _HOG_WINDOW:
            break
    return faces


@cache
def _yunet(path: Path) -> Any:
    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_ERROR)
    try:
        return cv2.FaceDetectorYN.create(str(path), "", (64, 64), 0.8)
    except cv2.error:
        raise InputError(f"{path} is not a YuNet model. Give the .onnx file for cv2.FaceDetectorYN.") from None


@dataclass(frozen=True)
class YuNet:
    """OpenCV's `FaceDetectorYN`, from a model file that the user supplies."""

    path: Path

    def __post_init__(self) -> None:
        _yunet(self.path)

    def __call__(self, image: np.ndarray) -> list[Box]:
        for scale in sorted({min(size / min(image.shape[:2]), 1) for size in (120, 480)}):
            small = cv2.cvtColor(_resized(image, scale), cv2.COLOR_RGB2BGR if image.ndim == 3 else cv2.COLOR_GRAY2BGR)
            with _lock:
                _yunet(self.path).setInputSize(small.shape[1::-1])
                found = _yunet(self.path).detect(small)[1]
            if found is not None:
                return [Box(*row[:4].tolist()).scaled(1 / scale, 1 / scale) for row in found]
        return []


def as_detector(detector: Detector | str | Path | None) -> Detector:
    """None is dlib's detector, and a path is a YuNet file."""
    return YuNet(Path(detector)) if isinstance(detector, str | Path) else detector or hog


def visible(image: np.ndarray) -> np.ndarray:
    """An 8-bit picture of any stream. Deep infrared is scaled by its own highlights."""
    if image.dtype == np.uint8:
        return image
    level = max(float(np.percentile(image[::4, ::4], 99.5)), 1)
    return cv2.convertScaleAbs(cv2.sqrt(image.astype(np.float32)), alpha=255 / level**0.5)


def find_face(image: np.ndarray, detector: Detector) -> Box:
    """The one face that the frame is about."""
    faces = sorted((Box.parse(box) for box in detector(visible(image))), key=lambda box: -box.side)
    if not faces:
        raise NoFace("no face was found")
    rivals = [face for face in faces[1:] if face.share_inside(faces[0]) < 0.6]
    if rivals and rivals[0].side >= SIMILAR_SIZE * faces[0].side:
        raise Unusable("there are several faces of similar size")
    return faces[0].rounded()
