"""From frames to a verdict."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from keras_fas.faces.boxes import Box
from keras_fas.faces.cropping import Cropper, Crops, stacked
from keras_fas.faces.detection import Detector
from keras_fas.faces.finding import Boxes, main_face
from keras_fas.faces.sampling import upright
from keras_fas.inference.loading import LoadedModel, load_model
from keras_fas.inference.looks import score_batch
from keras_fas.inference.verdict import Result, Verdict
from keras_fas.inference.video import VideoChecker
from keras_fas.io.streams import STREAMS, Frames, millimetres_per, reference_of, standardise, stream_of_box
from keras_fas.utils.errors import InputError, Unusable, unknown
from keras_fas.utils.parallel import ordered_map

if TYPE_CHECKING:
    from keras_fas.datasets.capture import Capture

BoxLike = Sequence[float] | str | np.ndarray | None
_ARGUMENTS = (*STREAMS, "box", "left_box", "depth_box", "ir_box")


class _Face(NamedTuple):
    """`crops` may be the reason why there are none. The other cuts are not made until they are taken."""

    crops: Crops | str
    box: Box | None = None
    boxes: Boxes | None = None
    other_cuts: Iterable[Crops] = ()


class LivenessChecker:
    """Judges captures with one model. One checker may be called from several threads."""

    def __init__(
        self, model: LoadedModel, detector: Detector | str | Path | None = None,
        landmarks: str | Path | None = None, depth_unit: str | float = "mm",
    ) -> None:  # fmt: skip
        self.model, self.spec, self.threshold = model, model.spec, model.threshold
        self.cropper = model.cropper(detector, landmarks)
        self.depth_unit = millimetres_per(depth_unit)

    @classmethod
    def load(
        cls, model: str | Path, *, detector: Detector | str | Path | None = None,
        landmarks: str | Path | None = None, depth_unit: str | float = "mm", imports: Sequence[str] = (),
    ) -> "LivenessChecker":  # fmt: skip
        """Load `"stereo"`, `"multimodal"`, a run folder, or a `.keras` or `.tflite` file.

        Args:
            detector: A YuNet file, a function from an image to boxes, or `"dlib"`, in place of our detector.
            landmarks: dlib's 68-point file, for a model that was trained with it.
            depth_unit: `"mm"`, `"cm"`, `"m"`, or the millimetres in one step of depth.
            imports: Modules that hold your own layers.
        """
        return cls(load_model(model, imports), detector, landmarks, depth_unit)

    def check(
        self, *, left: np.ndarray | None = None, right: np.ndarray | None = None, rgb: np.ndarray | None = None,
        depth: np.ndarray | None = None, ir: np.ndarray | None = None, box: BoxLike = None,
        left_box: BoxLike = None, depth_box: BoxLike = None, ir_box: BoxLike = None, rotation: int = 0,
    ) -> Result:  # fmt: skip
        """Judge one capture. Colour is RGB. A box is (x, y, width, height); with `box`, no detection runs.

        `rotation` is the clockwise turn, in degrees, that makes the frames upright. Boxes are in upright pixels.
        """
        frames, boxes = self.gather(
            left=left, right=right, rgb=rgb, depth=depth, ir=ir,
            box=box, left_box=left_box, depth_box=depth_box, ir_box=ir_box, rotation=rotation,
        )  # fmt: skip
        return self.judge(frames, boxes)

    def check_faces(
        self, *, left: np.ndarray | None = None, right: np.ndarray | None = None, rgb: np.ndarray | None = None,
        depth: np.ndarray | None = None, ir: np.ndarray | None = None, rotation: int = 0,
    ) -> list[Result]:  # fmt: skip
        """One result for each face that is found, the largest first. With nobody there, the list is empty."""
        frames, boxes = self.gather(left=left, right=right, rgb=rgb, depth=depth, ir=ir, rotation=rotation)
        return [result for result in self.judge_faces(frames, boxes, True) if result.box]

    def video(self) -> VideoChecker:
        """A checker for the frames of one stream, which follows each face and decides over a short window."""
        return VideoChecker(self)

    def check_all(self, captures: Sequence["Capture"], all_faces: bool = False) -> Iterator[list[Result]]:
        """`judge_faces` for a data set's captures, in order and on all cores. An unreadable one is undecided."""
        cropped = ordered_map(partial(_crop_capture, self.cropper, all_faces), captures, chunk=64)
        for capture, faces in zip(captures, cropped, strict=True):
            try:
                yield [self._decide(face, partial(capture.other_cuts, self.cropper, face.boxes)) for face in faces]
            except InputError as error:
                yield [self.undecided(str(error))]

    def gather(self, rotation: int = 0, **given: Any) -> tuple[Frames, dict[str, Box]]:
        """Sort the arguments of `check` into upright frames, and boxes by stream."""
        for name in given.keys() - _ARGUMENTS:
            raise unknown("argument", name, [*_ARGUMENTS, "rotation"])
        given = {name: value for name, value in given.items() if value is not None}
        images = {name: value for name, value in given.items() if name in STREAMS}
        self.spec.require_kind(images)
        frames = {name: upright(standardise(name, image, self.depth_unit), rotation) for name, image in images.items()}
        named = sorted((name for name in given if name not in images), key="box".__eq__)
        return frames, {stream_of_box(name, frames): Box.parse(given[name]) for name in named}

    def judge(self, frames: Frames, boxes: Boxes) -> Result:
        return self.judge_faces(frames, boxes, False)[0]

    def judge_faces(self, frames: Frames, boxes: Boxes, all_faces: bool) -> list[Result]:
        """For every face or the main one. There is always a result: with no face, it says why and has no box."""
        faces = _crop(self.cropper, all_faces, frames, boxes)
        return [self._decide(face, partial(stacked, face.other_cuts)) for face in faces]

    def undecided(self, reason: str, box: Box | None = None) -> Result:
        return Result(Verdict.UNDECIDED, None, self.threshold, reason, box)

    def _decide(self, face: _Face, other_cuts: Callable[[], Crops]) -> Result:
        crops, box = face.crops, face.box
        if isinstance(crops, str):
            return self.undecided(crops, box)
        score = float(score_batch(self.model.network, self.spec, stacked([crops]), lambda _: other_cuts())[0])
        if not math.isfinite(score):
            return self.undecided("the model's score is not finite", box)
        if score >= self.threshold:
            return Result(Verdict.LIVE, score, self.threshold, None, box)
        return Result(Verdict.ATTACK, score, self.threshold, "the score is below the threshold", box)


def _crop(cropper: Cropper, all_faces: bool, frames: Frames, given: Boxes, cropped: bool = False) -> list[_Face]:
    try:
        found = cropper.find_all(frames, given, cropped)
        found = found if cropped or (found and all_faces) else [main_face(found, frames)]
    except Unusable as reason:
        return [_Face(str(reason))]
    faces = []
    for boxes in found:
        try:
            cuts = cropper.cuts(frames, boxes)
            faces.append(_Face(next(cuts), boxes.get(reference_of(frames)), boxes, cuts))
        except Unusable as reason:
            faces.append(_Face(str(reason), boxes.get(reference_of(frames))))
    return faces


def _crop_capture(cropper: Cropper, all_faces: bool, capture: "Capture") -> list[_Face]:
    try:
        faces = _crop(cropper, all_faces, capture.frames(), capture.boxes, capture.cropped)
    except InputError as error:
        return [_Face(str(error))]
    return [face._replace(other_cuts=()) for face in faces]
