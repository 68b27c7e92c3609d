"""The one way from frames to a model's input: for training, evaluation, calibration and prediction."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from keras_fas.faces import guards
from keras_fas.faces.boxes import Box
from keras_fas.faces.detection import Detector
from keras_fas.faces.detector import FaceDetector
from keras_fas.faces.finding import Boxes, find_faces, main_face
from keras_fas.faces.framing import Framing
from keras_fas.faces.landmarks import eye_corner, load_predictor
from keras_fas.faces.registration import MIDDLE, WHOLE, Part, View, find_in_left, fit
from keras_fas.faces.sampling import sample, sample_smoothly, whole_frame
from keras_fas.io.streams import CHANNELS, Frames, depth_kind_of, reference_of
from keras_fas.utils.errors import InputError, Unusable

Crops = dict[str, np.ndarray]


def stacked(cuts: Iterable[Crops]) -> Crops:
    """Several crops of each stream as one batch."""
    listed = list(cuts)
    return {name: np.stack([cut[name] for cut in listed]) for name in listed[0]}


@dataclass(frozen=True)
class Cropper:
    """The methods take frames from `streams.standardise`, and raise `Unusable` when in doubt."""

    framing: Framing
    detector: Detector = field(default_factory=FaceDetector)
    landmarks: Path | None = None

    def __post_init__(self) -> None:
        if self.framing.registration == "landmarks":
            if self.landmarks is None:
                raise InputError(
                    "This model aligns the views by landmarks. Pass --landmarks with dlib's 68-point file."
                )
            load_predictor(self.landmarks)

    def _check_streams(self, frames: Frames) -> None:
        self.framing.require_kind(frames)
        if "depth" in frames and "depth" in self.framing.streams:
            self.framing.require_depth_kind(depth_kind_of(frames["depth"]))
        missing = [name for name in self.framing.required if name not in frames]
        if missing or not set(frames) & set(self.framing.streams):
            raise Unusable(f"this model gives no verdict without {' and '.join(missing or self.framing.streams)}")

    def find_all(self, frames: Frames, given: Boxes, cropped: bool = False) -> list[Boxes]:
        """Each face's boxes: those `given`, or else the detector's. Frames that are `cropped` already have none."""
        if cropped or reference_of(frames) in given:
            return [{} if cropped else given]
        self._check_streams(frames)  # a wrong stream explains more than a missing face
        return [{**face, **given} for face in find_faces(frames, self.detector)]

    def find(self, frames: Frames, given: Boxes, cropped: bool = False) -> Boxes:
        """The boxes of the one face that the capture is about."""
        faces = self.find_all(frames, given, cropped)
        return faces[0] if cropped else main_face(faces, frames)

    def crop(self, frames: Frames, boxes: Boxes) -> Crops:
        """Raw crops of shape (size, size, channels) for each stream of the model; zeros for an absent one.

        An optional stream that is too dark to show anything counts as absent.
        """
        return next(self.cuts(frames, boxes))

    def cuts(self, frames: Frames, boxes: Boxes) -> Iterator[Crops]:
        """What `crop` gives, and then, made only if they are taken, the crops at a second look's other margins."""
        self._check_streams(frames)
        box = boxes.get(reference_of(frames))
        if self.framing.kind == "stereo":
            return self._stereo(frames["left"], frames["right"], box or whole_frame(frames["right"]), boxes.get("left"))
        return iter([self._multimodal(frames, box, boxes)])

    def _multimodal(self, frames: Frames, box: Box | None, boxes: Boxes) -> Crops:
        size, limits, reference = self.framing.crop_size, self.framing.limits, reference_of(frames)
        if box:
            guards.check_box(reference, box, frames[reference], limits, limits.min_face)
        crops = {}
        for name in self.framing.streams:
            if name not in frames:
                crops[name] = np.zeros((size, size, CHANNELS[name]), np.uint8)
                continue
            image = frames[name]
            region = whole_frame(image)
            if box:
                across, down = np.divide(image.shape[1::-1], frames[reference].shape[1::-1]).tolist()
                own = boxes.get(name) if name != reference else None
                face = own.square() if own else box.square().scaled(across, down)
                guards.check_box(name, face, image, limits, limits.min_face * 0.75)
                region = face.grown(self.framing.margin)
            if name == "depth":  # never averaged, which would invent distances at holes and edges
                guards.check_depth(crop := sample(image, region, size, size), limits)
            elif guards.is_dark(crop := sample_smoothly(image, region, size)) and self._is_optional(name):
                crop = 0 * crop
            else:
                guards.check_picture(name, crop, limits)
            crops[name] = crop.reshape(size, size, -1)
        return crops

    def _is_optional(self, stream: str) -> bool:
        """With no model, nothing is required, and depth stands for what a model would need."""
        return stream not in self.framing.required and bool(self.framing.required or "depth" in self.framing.streams)

    def _stereo(self, left: np.ndarray, right: np.ndarray, box: Box, hint: Box | None) -> Iterator[Crops]:
        size, margin, limits = self.framing.crop_size, self.framing.margin, self.framing.limits
        guards.check_box("right", box, right, limits, limits.min_face)
        if hint:
            guards.check_box("left", hint, left, limits, limits.min_face)
        homography, rule = self.framing.registration == "homography", self.framing.second_look
        right_crop = View(right, box.square(margin), size, 1.1).crop()
        guards.check_picture("right", right_crop, limits)
        guards.check_views_differ(left, right, box, limits)

        def register(part: Part) -> tuple[Box, np.ndarray, float]:
            found = find_in_left(left, right, box, hint, part)
            return found, *fit(View(left, found.square(margin), size, 1.5), right_crop, homography, part)

        found, left_crop, match = first = register(WHOLE)
        if rule and match < rule.match:
            found, left_crop, match = max(first, register(MIDDLE), key=lambda tried: tried[2])
        guards.check_box("left", found, left, limits, limits.min_face)
        if not match >= limits.min_match:
            raise Unusable("the two views do not show the same face")
        if self.framing.registration == "landmarks" and self.landmarks:
            left_face = hint or main_face(find_faces({"rgb": left}, self.detector), {"rgb": left})["rgb"]
            shift = np.subtract(eye_corner(left, left_face, self.landmarks), eye_corner(right, box, self.landmarks))
            guards.check_box("left", moved := box.shifted(*shift.tolist()), left, limits, limits.min_face)
            left_crop = View(left, moved.square(margin), size, 1.1).crop()
        guards.check_picture("left", left_crop, limits)
        yield {"left": left_crop, "right": right_crop}
        if rule:
            for factor in rule.margins:
                right_crop = View(right, box.square(factor * margin), size, 1.1).crop()
                view = View(left, found.square(factor * margin), size, 1.5)
                fits = [fit(view, right_crop, homography)]
                if fits[0][1] < rule.match:  # a misled fit ends anywhere, and elsewhere again on another device
                    fits.append(fit(view, right_crop, homography, MIDDLE))
                yield {"left": max(fits, key=lambda tried: tried[1])[0], "right": right_crop}
