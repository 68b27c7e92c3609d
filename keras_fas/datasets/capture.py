"""The records that every reader gives."""

import hashlib
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np

from keras_fas.faces.boxes import Box
from keras_fas.faces.cropping import Cropper, Crops, stacked
from keras_fas.io.images import read_stream
from keras_fas.io.streams import STREAMS, depth_kind_of, standardise
from keras_fas.io.video import read_frame
from keras_fas.utils.errors import InputError, Unusable

SPLITS = ("train", "dev", "test")


class Source(NamedTuple):
    """An image file, or one frame of a video file."""

    path: str
    frame: int | None = None


@dataclass(slots=True)
class Capture:
    """One moment, as every stream saw it. `live` is None when unlabelled. `where` names its file and row."""

    sources: dict[str, Source]
    where: str
    live: bool | None = None
    attack: str = ""
    subject: str = ""
    clip: str = ""
    split: str = ""
    boxes: dict[str, Box] = field(default_factory=dict)
    cropped: bool = False  # the images are face crops already
    depth_unit: str = "mm"
    skin_tone: str = ""
    simulated: bool = False
    listed: str = ""  # the paths as a challenge's list gives them
    fault: str = ""  # why this row cannot be read, if that is known from the list alone

    def read(self, stream: str) -> np.ndarray:
        path, frame = self.sources[stream]
        if frame is None:
            return read_stream(path, stream, self.depth_unit)
        return standardise(stream, read_frame(path, frame), self.depth_unit)

    def frames(self) -> dict[str, np.ndarray]:
        try:
            if self.fault:
                raise InputError(self.fault)
            return {stream: self.read(stream) for stream in self.sources}
        except InputError as error:
            raise InputError(f"{self.where}: {error}") from None

    def other_cuts(self, cropper: Cropper, box: Box | None = None) -> Crops:
        """For a close call, the frames of a usable capture read again and cut at the other margins."""
        frames = self.frames()
        try:
            _, *others = cropper.cuts(frames, box or cropper.find(frames, self.boxes, self.cropped), self.boxes)
        except Unusable as reason:
            raise InputError(f"{self.where} changed while it was being read: now {reason}. Try again.") from None
        return stacked(others)


@dataclass(frozen=True)
class Dataset:
    path: Path
    layout: str
    captures: list[Capture]

    @property
    def streams(self) -> tuple[str, ...]:
        present = {name for capture in self.captures for name in capture.sources}
        return tuple(name for name in STREAMS if name in present)

    def depth_kind(self) -> str | None:
        """The kind of the first depth image that can be read."""
        for capture in self.captures:
            if "depth" in capture.sources:
                try:
                    return depth_kind_of(capture.read("depth"))
                except InputError:
                    continue
        return None

    def place(self) -> str:
        """A digest of where the list is, which a model file can carry without showing the path."""
        folder = self.path.resolve()
        return hashlib.sha256(os.fsencode(folder / "manifest.csv" if folder.is_dir() else folder)).hexdigest()[:16]

    def fingerprint(self) -> str:
        """Tells whether a model was trained on this list, wherever the folder has moved."""
        lines = sorted(
            f"{capture.subject}|{os.path.basename(source.path)}"
            for capture in self.captures
            for source in capture.sources.values()
        )
        return hashlib.sha256("\n".join(lines).encode()).hexdigest()[:16]

    def labelled(self) -> list[Capture]:
        """Every row of a manifest needs a label. A challenge's unlabelled lists are left out."""
        captures = [capture for capture in self.captures if capture.live is not None]
        if not captures or (self.layout == "manifest" and len(captures) < len(self.captures)):
            where = next(capture.where for capture in self.captures if capture.live is None)
            raise InputError(f"{where}: no label. Training and evaluation need a label, live or attack.")
        return captures
