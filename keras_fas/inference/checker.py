"""From frames to a verdict."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from keras_fas.faces.boxes import Box
from keras_fas.faces.cropping import Cropper, Crops, stacked
from keras_fas.faces.detection import Detector
from keras_fas.inference.loading import LoadedModel, load_model
from keras_fas.inference.looks import score_batch
from keras_fas.inference.verdict import Result, Verdict
from keras_fas.inference.video import VideoChecker
from keras_fas.io.streams import Frames, millimetres_per, standardise, stream_of_box
from keras_fas.utils.errors import InputError, Unusable
from keras_fas.utils.parallel import ordered_map

if TYPE_CHECKING:
    from keras_fas.datasets.capture import Capture

BoxLike = Sequence[float] | str | np.ndarray | None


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
            detector: A YuNet file, or a function from an image to boxes, in place of dlib's detector.
            landmarks: dlib's 68-point file, for a model that was trained with it.
            depth_unit: `"mm"`, `"cm"`, `"m"`, or the millimetres in one step of depth.
            imports: Modules that hold your own layers.
        """
        return cls(load_model(model, imports), detector, landmarks, depth_unit)

    def check(
        self, *, left: np.ndarray | None = None, right: np.ndarray | None = None, rgb: np.ndarray | None = None,
        depth: np.ndarray | None = None, ir: np.ndarray | None = None, box: BoxLike = None,
        left_box: BoxLike = None, depth_box: BoxLike = None, ir_box: BoxLike = None,
    ) -> Result:  # fmt: skip
        """Judge one capture. Colour is RGB. A box is (x, y, width, height); with `box`, no detection runs."""
        frames, boxes = self.gather(
            left=left, right=right, rgb=rgb, depth=depth, ir=ir,
            box=box, left_box=left_box, depth_box=depth_box, ir_box=ir_box,
        )  # fmt: skip
        return self.judge(frames, boxes)

    def video(self) -> VideoChecker:
        """A checker for the frames of one stream, which tracks the face and decides over a short window."""
        return VideoChecker(self)

    def check_all(self, captures: Sequence["Capture"]) -> Iterator[Result]:
        """Judge a data set's captures in order, on all cores. An unreadable one is undecided."""
        cropped = ordered_map(partial(_crop_capture, self.cropper), captures, chunk=64)
        for capture, (crops, box) in zip(captures, cropped, strict=True):
            try:
                yield self._decide(crops, box, partial(capture.other_cuts, self.cropper, box))
            except InputError as error:
                yield self.undecided(str(error), box)

    def gather(self, **given: Any) -> tuple[Frames, dict[str, Box]]:
        """Sort the arguments of `check` into frames, and boxes by stream."""
        given = {name: value for name, value in given.items() if value is not None}
        images = {name: value for name, value in given.items() if not name.endswith("box")}
        self.spec.require_kind(images)
        frames = {name: standardise(name, image, self.depth_unit) for name, image in images.items()}
        named = sorted((name for name in given if name not in images), key="box".__eq__)
        return frames, {stream_of_box(name, frames): Box.parse(given[name]) for name in named}

    def judge(self, frames: Frames, boxes: Mapping[str, Box]) -> Result:
        crops, box, others = _crop(self.cropper, frames, boxes)
        return self._decide(crops, box, partial(stacked, others))

    def undecided(self, reason: str, box: Box | None = None) -> Result:
        return Result(Verdict.UNDECIDED, None, self.threshold, reason, box)

    def _decide(self, crops: Crops | str, box: Box | None, other_cuts: Callable[[], Crops]) -> Result:
        if isinstance(crops, str):
            return self.undecided(crops, box)
        score = float(score_batch(self.model.network, self.spec, stacked([crops]), lambda _: other_cuts())[0])
        if not math.isfinite(score):
            return self.undecided("the model's score is not finite", box)
        if score >= self.threshold:
            return Result(Verdict.LIVE, score, self.threshold, None, box)
        return Result(Verdict.ATTACK, score, self.threshold, "the score is below the threshold", box)


def _crop(
    cropper: Cropper, frames: Frames, boxes: Mapping[str, Box], cropped: bool = False
) -> tuple[Crops | str, Box | None, Iterable[Crops]]:
    """The crops or the reason why there are none, the face, and the other cuts, which are not made yet."""
    box = None
    try:
        box = cropper.find(frames, boxes, cropped)
        cuts = cropper.cuts(frames, box, boxes)
        return next(cuts), box, cuts
    except Unusable as reason:
        return str(reason), box, ()


def _crop_capture(cropper: Cropper, capture: "Capture") -> tuple[Crops | str, Box | None]:
    try:
        return _crop(cropper, capture.frames(), capture.boxes, capture.cropped)[:2]
    except InputError as error:
        return str(error), None
