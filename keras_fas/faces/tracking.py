"""Following one face from frame to frame, so that the detector seldom runs."""

from collections.abc import Mapping

import cv2
import numpy as np

from keras_fas.faces.boxes import Box
from keras_fas.faces.cropping import Cropper
from keras_fas.faces.detection import SIMILAR_SIZE, visible
from keras_fas.faces.matching import locate, pattern
from keras_fas.faces.sampling import sample, whole_frame
from keras_fas.io.streams import Frames, reference_of

REDETECT_EVERY = 30  # frames
_SAME_LOOK = 0.7  # correlation with the face as last detected
_SAME_FACE = 0.5  # a fresh detection continues the track only with this much correlation,
_SAME_PLACE = 0.5  # and any box only with this much overlap
_CELLS = 10  # across the face, in the thumbnail of the scene
_CHANGED, _NOISE = 0.05, 2  # a cell has changed once its level has moved by this share and this many steps,
_NEWCOMER = 0.2  # and a face may have come once this share of the cells in a square of its size has


class _Sighting:
    """The face and the scene as the detector last saw them."""

    def __init__(self, image: np.ndarray, box: Box) -> None:
        self.box, self.shape, self.age = box, image.shape, 0
        self.look = pattern(image, box.square(), box.side)
        scene, nearby = self._thumbnail(image), np.ones((3, 3), np.uint8)  # a shift by one cell is no change
        self.darkest = cv2.erode(scene, nearby) * (1 - _CHANGED) - _NOISE
        self.brightest = cv2.dilate(scene, nearby) * (1 + _CHANGED) + _NOISE

    def _thumbnail(self, image: np.ndarray) -> np.ndarray:
        width, height = (2 * max(round(_CELLS * side / self.box.side), 1) for side in image.shape[1::-1])
        fine = sample(image[..., 1] if image.ndim == 3 else image, whole_frame(image), width, height)
        return cv2.pyrDown(visible(fine)).astype(np.float32)

    def is_stale(self, image: np.ndarray, face: Box) -> bool:
        """Whether the detector is due, by age or because a second face could have come in since."""
        self.age += 1
        if self.age >= REDETECT_EVERY or image.shape != self.shape:
            return True
        scene = self._thumbnail(image)
        changed = ((scene < self.darkest) | (scene > self.brightest)).astype(np.float32)
        own = face.grown(1.6).scaled(_CELLS / self.box.side, _CELLS / self.box.side).rounded()
        cv2.rectangle(changed, tuple(map(int, own)), 0, cv2.FILLED)
        return cv2.blur(changed, (round(_CELLS * SIMILAR_SIZE),) * 2).max() > _NEWCOMER


class Tracker:
    """`track` changes whenever the face may be another one."""

    def __init__(self, cropper: Cropper) -> None:
        self.cropper, self.track = cropper, 0
        self.box: Box | None = None
        self.sighting: _Sighting | None = None

    def reset(self) -> None:
        self.box = self.sighting = None

    def follow(self, frames: Frames, boxes: Mapping[str, Box]) -> Box:
        """The face in these frames: the given box, the tracked one or a new detection. May raise `Unusable`."""
        reference, last, sighting = reference_of(frames), self.box, self.sighting
        self.reset()
        image, box, match = frames[reference], boxes.get(reference), 1.0
        if not box and last and sighting:
            found, match = locate(sighting.look, image, last.square(1.6), last.side)
            moved = last.shifted(*np.subtract(found.centre, last.centre).tolist()).rounded()
            if match >= _SAME_LOOK and not sighting.is_stale(image, moved):
                self.box, self.sighting = moved, sighting
                return moved
        if not box:
            box = self.cropper.detect(frames)
            self.sighting = _Sighting(image, box)
        if not last or match < _SAME_FACE or min(last.share_inside(box), box.share_inside(last)) < _SAME_PLACE:
            self.track += 1
        self.box = box
        return box
