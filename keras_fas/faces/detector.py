"""Our own face detector. One network proposes faces over the frame, and a second verifies each proposal."""

import math
import zlib
from collections.abc import Iterator
from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from keras_fas import pretrained
from keras_fas.faces.boxes import SAME_FACE, Box
from keras_fas.faces.pyramid import CANVAS, CROP, Pyramid
from keras_fas.io.streams import STREAMS, standardise
from keras_fas.utils.errors import InputError, unknown
from keras_fas.utils.litert import Graph

KINDS = ("picture", "depth")
SIGNATURES = {f"{stage}_{kind}" for stage in ("propose", "verify") for kind in KINDS}
_LONGEST = 2  # a frame of more than this ratio of sides is searched in overlapping windows,
_MOST_WINDOWS = 16  # and in no more than these
_HOPELESS = -3  # a first verification under this gets no second
_SMALLEST = 16  # pixels; a small frame is enlarged on the canvas, which brings no detail


class Face(NamedTuple):
    """`points` has (x, y) rows: the eyes, the nose's tip and the mouth's corners, each pair from the image's left.

    `score` is a logit less the detector's threshold, so it is never negative.
    """

    box: Box
    points: np.ndarray
    score: float


@cache
def _shipped() -> Graph:
    return Graph((pretrained.FOLDER / "detector.tflite").read_bytes())


def proposals(graph: Graph, pyramid: Pyramid) -> Iterator[tuple[float, float, float, float]]:
    """The logit, centre and side of each likely face, in the frame's pixels, the likeliest first."""
    (canvas, places), (height, width) = pyramid.canvas(), pyramid.halves[0].shape
    for score, x, y, side in graph.run(f"propose_{KINDS[pyramid.depth]}", image=canvas).tolist():
        if not score >= 0:
            return
        for left, top, across, down in places:
            if left <= x < left + across and top <= y < top + down and side * width / across >= _SMALLEST:
                yield score, (x - left) * width / across, (y - top) * height / down, side * width / across


def verified(graph: Graph, pyramid: Pyramid, x: float, y: float, side: float) -> Face | None:
    """The face at a proposal. Unless it is hopeless, it is cropped again by its own box, which decides."""
    for least in (_HOPELESS, 0):
        output = graph.run(f"verify_{KINDS[pyramid.depth]}", crop=pyramid.crop(x, y, side))[0]
        score, left, top, width, height = output[:5].tolist()
        if not score >= least:
            return None
        box, proposal = Box(x + left * side, y + top * side, width * side, height * side), (x, y, side)
        (x, y), side = box.centre, box.side
    return Face(box, output[5:].reshape(5, 2) * proposal[2] + proposal[:2], score)


class FaceDetector:
    """Finds faces in colour, grey, infrared or depth. One detector may be called from several threads.

    Args:
        model: A `.tflite` file that holds a detector, in place of the package's own.

    Example:
        boxes = FaceDetector()(image)  # (x, y, width, height), largest first
    """

    def __init__(self, model: str | Path | Graph | None = None) -> None:
        self.graph = Graph(Path(model).read_bytes()) if isinstance(model, str | Path) else model or _shipped()
        if not SIGNATURES.issubset(self.graph.inputs):
            raise InputError(f"{model} holds no face detector. Leave it out, to use the package's own.")

    @cached_property
    def fingerprint(self) -> int:
        """The same for the same weights, whichever file carries them."""
        noise = np.random.default_rng(0).integers(600, 620, (CANVAS, CANVAS))
        outputs = [self.graph.run(f"propose_{kind}", image=noise) for kind in KINDS]
        outputs += [self.graph.run(f"verify_{kind}", crop=noise[:CROP, :CROP]) for kind in KINDS]
        return zlib.crc32(b"".join(output.tobytes() for output in outputs))

    def __call__(self, image: np.ndarray, stream: str = "rgb") -> list[Box]:
        """Boxes, largest first. `stream` is `"depth"` for distances in any unit, with 0 for a hole."""
        return [face.box for face in self.faces(image, stream)]

    def faces(self, image: np.ndarray, stream: str = "rgb") -> list[Face]:
        """As calling the detector, with each face's five points and its score."""
        frame = _one_channel(image, stream)
        found: list[Face] = []
        for left, top, window in _windows(frame):
            pyramid = Pyramid(window, stream == "depth")
            for _, x, y, side in proposals(self.graph, pyramid):
                if any(_covers(face.box, left + x, top + y, side) for face in found):
                    continue
                if face := verified(self.graph, pyramid, x, y, side):
                    found.append(Face(face.box.shifted(left, top), face.points + np.array([left, top]), face.score))
        return sorted(_distinct(found), key=lambda face: -face.box.side)


def _one_channel(image: np.ndarray, stream: str) -> np.ndarray:
    if stream not in STREAMS:
        raise unknown("stream", stream, STREAMS)
    if stream != "depth":
        image = standardise("rgb" if np.ndim(image) == 3 else "ir", image)
        return cv2.cvtColor(image, cv2.COLOR_RGB2GRAY) if image.ndim == 3 else image
    metres = np.asarray(image).dtype.kind == "f" and np.nan_to_num(image, posinf=0).max(initial=0) < 65
    return standardise(stream, image, "m" if metres else "mm")


def _windows(frame: np.ndarray) -> Iterator[tuple[int, int, np.ndarray]]:
    short, long = sorted(frame.shape)
    count = min(math.ceil(long / short) - 1, _MOST_WINDOWS) if long > _LONGEST * short else 1
    length = math.ceil(2 * long / (count + 1))
    for start in (number * (long - length) // max(count - 1, 1) for number in range(count)):
        part = slice(start, start + length)
        yield (start, 0, frame[:, part]) if frame.shape[1] == long else (0, start, frame[part])


def _covers(box: Box, x: float, y: float, side: float) -> bool:
    """Whether a proposal is of a face that has been found, or of a part of it."""
    return 0 < x - box.x < box.width and 0 < y - box.y < box.height and side < 2 * box.side


def _distinct(faces: list[Face]) -> list[Face]:
    kept: list[Face] = []
    for face in sorted(faces, key=lambda face: -face.score):
        if all(max(face.box.share_inside(one.box), one.box.share_inside(face.box)) < SAME_FACE for one in kept):
            kept.append(face)
    return kept
