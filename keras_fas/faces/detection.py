"""The detectors that may take the place of ours. One is any function from an 8-bit grey or RGB image to boxes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from keras_fas.faces.boxes import SAME_FACE, Box
from keras_fas.faces.detector import FaceDetector
from keras_fas.utils.errors import InputError
from keras_fas.utils.forking import fork_safe_lock

Detector = Callable[[np.ndarray], Sequence[Sequence[float]] | None]

_HOG_WINDOW = 80
_lock = fork_safe_lock()  # neither dlib's detector nor OpenCV's may be shared between threads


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
        raise InputError(
            f"{path} is not a YuNet model. Give --detector dlib, or cv2.FaceDetectorYN's .onnx file."
        ) from None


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
    """None is our own, `dlib` is dlib's, and any other name is a YuNet file."""
    if isinstance(detector, str | Path):
        return hog if str(detector).lower() == "dlib" else YuNet(Path(detector))
    return FaceDetector() if detector is None else detector


def visible(image: np.ndarray) -> np.ndarray:
    """An 8-bit picture of any stream. Deep infrared is scaled by its own highlights."""
    if image.dtype == np.uint8:
        return image
    level = max(float(np.percentile(image[::4, ::4], 99.5)), 1)
    return cv2.convertScaleAbs(cv2.sqrt(image.astype(np.float32)), alpha=255 / level**0.5)


def detect(detector: Detector, image: np.ndarray, stream: str) -> list[Box]:
    """The faces in one stream's frame, largest first. Only our own detector looks at depth, and only if metric."""
    found: Sequence[Sequence[float]] | None
    if isinstance(detector, FaceDetector):
        found = None if stream == "depth" and image.dtype == np.uint8 else detector(image, stream)
    else:
        found = None if stream == "depth" else detector(visible(image))
    faces: list[Box] = []
    for box in sorted(map(Box.parse, () if found is None else found), key=lambda box: -box.side):
        if all(box.share_inside(larger) < SAME_FACE for larger in faces):
            faces.append(box)
    return [face.rounded() for face in faces]
