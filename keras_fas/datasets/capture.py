"""The records that every reader gives."""

import hashlib
import os
import zlib
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np

from keras_fas.faces.boxes import Box
from keras_fas.faces.cropping import Cropper, Crops, stacked
from keras_fas.faces.finding import Boxes
from keras_fas.faces.sampling import upright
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
    rotation: int = 0
    skin_tone: str = ""
    simulated: bool = False
    mixed_in: bool = False  # one of our simulated captures, which join the user's to tune a pretrained model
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
            return {stream: upright(self.read(stream), self.rotation) for stream in self.sources}
        except InputError as error:
            raise InputError(f"{self.where}: {error}") from None

    def name_digest(self) -> str:
        names = [(os.path.basename(path), frame) for path, frame in self.sources.values()]
        return f"{zlib.crc32(repr(names).encode(errors='backslashreplace')) >> 8:06x}"

    def content_digest(self) -> str:
        """Of the start of each file, which tells a capture from another of the same name wherever it is copied."""
        digest = 0
        for path, _ in self.sources.values():
            with suppress(OSError), open(path, "rb") as file:
                digest = zlib.crc32(file.read(1 << 20), digest)
        return f"{digest:08x}"

    def other_cuts(self, cropper: Cropper, boxes: Boxes | None = None) -> Crops:
        """For a close call, the frames of a usable capture read again and cut at the other margins."""
        frames = self.frames()
        try:
            _, *others = cropper.cuts(frames, boxes or cropper.find(frames, self.boxes, self.cropped))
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

    @property
    def has_splits(self) -> bool:
        return any(capture.split for capture in self.captures)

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
        """Tells whether a model was trained on this list, wherever the folder has moved: its files, then its labels."""
        named = [(one, [os.path.basename(path) for path, _ in one.sources.values()]) for one in self.captures]
        files = (f"{one.subject}|{name}" for one, names in named for name in names)
        labels = (repr((names, one.subject, one.clip, one.live, one.attack, one.split)) for one, names in named)
        digests = (hashlib.sha256("\n".join(sorted(lines)).encode()).hexdigest()[:16] for lines in (files, labels))
        return "-".join(digests)

    def has_fingerprint(self, stored: str | None) -> bool:
        """Release 0.1 stored only the first part."""
        return stored in (whole := self.fingerprint(), whole.partition("-")[0])

    def labelled(self) -> list[Capture]:
        """Every row of a manifest needs a label. A challenge's unlabelled lists are left out."""
        captures = [capture for capture in self.captures if capture.live is not None]
        if not captures or (self.layout == "manifest" and len(captures) < len(self.captures)):
            where = next(capture.where for capture in self.captures if capture.live is None)
            raise InputError(f"{where}: no label. Training and evaluation need a label, live or attack.")
        return captures
