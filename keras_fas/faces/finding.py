"""Finding the faces of one capture, each in all the streams that need a box of their own."""

from collections.abc import Mapping

import numpy as np

from keras_fas.faces.boxes import Box
from keras_fas.faces.detection import Detector, detect, hog
from keras_fas.faces.guards import is_dark
from keras_fas.faces.matching import locate, pattern
from keras_fas.faces.registration import find_in_left
from keras_fas.faces.sampling import sample
from keras_fas.io.streams import Frames, reference_of
from keras_fas.utils.errors import NoFace, Unusable

Boxes = Mapping[str, Box]  # one face, by stream

SIMILAR_SIZE = 0.7  # a second face at least this share of the largest one's side makes a frame ambiguous
_NOWHERE = Box(-1000, -1000, 100, 100)  # the left box of a face that the left view does not show
_ALIKE = 0.35  # correlation of two views of one face, at least


def find_faces(frames: Frames, detector: Detector) -> list[Boxes]:
    """Largest first. Each has its box in the reference stream, and in stereo in the left view if it is found there."""
    if "right" not in frames:
        return [{reference_of(frames): box} for box in _in_the_first_lit_stream(frames, detector)]
    rights = detect(detector, frames["right"], "right")
    lefts = detect(detector, frames["left"], "left") if rights and detector is not hog else []  # dlib is too slow
    partners = _paired(frames, rights, lefts)
    return [{"right": box} | ({"left": partners[box]} if box in partners else {}) for box in rights]


def main_face(faces: list[Boxes], frames: Frames) -> Boxes:
    """The one face that the capture is about."""
    if not faces:
        relative = reference_of(frames) == "depth" and frames["depth"].dtype == np.uint8
        raise NoFace("no face can be found in 8-bit depth alone: give its box" if relative else "no face was found")
    largest, *others = (face[reference_of(frames)].side for face in faces)
    if others and others[0] >= SIMILAR_SIZE * largest:
        raise Unusable("there are several faces of similar size")
    return faces[0]


def _in_the_first_lit_stream(frames: Frames, detector: Detector) -> list[Box]:
    """Every stream must show the face, so one from a later stream counts only where the earlier ones are dark."""
    streams = [name for name in ("rgb", "ir", "depth") if name in frames]

    def moved(box: Box, source: str, target: str) -> Box:
        return box.scaled(*np.divide(frames[target].shape[1::-1], frames[source].shape[1::-1]).tolist())

    for place, name in enumerate(streams):
        faces = [
            moved(box, name, streams[0]).rounded()
            for box in detect(detector, frames[name], name)
            if all(is_dark(sample(frames[dark], moved(box, name, dark), 32, 32)) for dark in streams[:place])
        ]
        if faces:
            return faces
    return []


def _paired(frames: Frames, rights: list[Box], lefts: list[Box]) -> dict[Box, Box]:
    """Each right face's own left one. The likest pair goes first, so that a photo of someone does not take their view.

    A face that was not detected in the left view is searched for: here if there are others, or else by the cropper.
    """
    looks = {box: pattern(frames["right"], box.square(), box.side) for box in rights if lefts}
    likeness = [
        (locate(look, frames["left"], left.square(1.4), left.side)[1], right, left)
        for right, look in looks.items()
        for left in lefts
    ]
    partners: dict[Box, Box] = {}
    for score, right, left in sorted(likeness, reverse=True):
        if score >= _ALIKE and right not in partners and left not in partners.values():
            partners[right] = left
    for right in rights if len(rights) > 1 else ():
        if right not in partners:
            left = find_in_left(frames["left"], frames["right"], right, None).rounded()
            partners[right] = _NOWHERE if any(left.share_inside(taken) > 0.3 for taken in partners.values()) else left
    return partners
