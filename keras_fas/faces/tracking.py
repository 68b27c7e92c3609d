"""Following one face from frame to frame, so that the detector seldom runs."""

from collections.abc import Mapping

import numpy as np

from keras_fas.faces.boxes import Box
from keras_fas.faces.cropping import Cropper
from keras_fas.faces.matching import locate, pattern
from keras_fas.streams import Frames, reference_of

REDETECT_EVERY = 30  # frames; this is when a second face is noticed
_SAME_LOOK = 0.7  # correlation with the face as last detected
_SAME_FACE = 0.5  # a fresh detection continues the track only with this much correlation,
_SAME_PLACE = 0.5  # and any box only with this much overlap


class Tracker:
    """`track` changes whenever the face may be another one."""

    def __init__(self, cropper: Cropper) -> None:
        self.cropper, self.track = cropper, 0
        self.box: Box | None = None
        self.look: np.ndarray | None = None
        self.age = 0

    def reset(self) -> None:
        self.box = self.look = None

    def follow(self, frames: Frames, boxes: Mapping[str, Box]) -> Box:
        """The face in these frames: the given box, the tracked one or a new detection. May raise `Unusable`."""
        reference, (last, look) = reference_of(frames), (self.box, self.look)
        self.reset()
        image, match = frames[reference], 1.0
        if reference not in boxes and last and look is not None:
            found, match = locate(look, image, last.square(1.6), last.side)
            self.age += 1
            if match >= _SAME_LOOK and self.age < REDETECT_EVERY:
                self.box, self.look = last.shifted(*np.subtract(found.centre, last.centre).tolist()).rounded(), look
                return self.box
        self.box, self.age = self.cropper.find(frames, boxes), 0
        if reference not in boxes:
            self.look = pattern(image, self.box.square(), self.box.side)
        if (
            not last
            or match < _SAME_FACE
            or min(last.share_inside(self.box), self.box.share_inside(last)) < _SAME_PLACE
        ):
            self.track += 1
        return self.box
