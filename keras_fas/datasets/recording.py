"""Recording labelled captures from the user's own rig into a manifest."""

import uuid
from collections import Counter, deque
from collections.abc import Iterable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from filelock import FileLock

from keras_fas.datasets.readers.manifest import COLUMNS
from keras_fas.faces.boxes import Box
from keras_fas.faces.cropping import Cropper
from keras_fas.faces.detection import Detector
from keras_fas.faces.framing import Framing
from keras_fas.faces.tracking import Tracker
from keras_fas.io.files import whole
from keras_fas.io.images import encode_image
from keras_fas.io.sources import Moment
from keras_fas.io.streams import kind_of, reference_of
from keras_fas.io.tables import read_table, write_table
from keras_fas.utils.errors import InputError, Unusable, unknown
from keras_fas.utils.progress import say

_BACKLOG = 8  # images waiting to be written, before reading waits too


@dataclass(frozen=True)
class Recording:
    manifest: Path
    kept: int
    skipped: Counter[str]


def _write(path: Path, image: np.ndarray) -> None:
    path.write_bytes(encode_image(image, path.suffix))


def record(
    out: Path, moments: Iterable[Moment], *, label: str, attack: str, subject: str, detector: Detector,
    box: Box | None = None, seconds: float | None = None,
) -> Recording:  # fmt: skip
    """Add one clip to the data set in `out`. Unusable frames are counted and left out. Ctrl-C ends the clip."""
    label, manifest, clip = label.lower(), out / "manifest.csv", f"clip-{uuid.uuid4().hex[:10]}"
    if label not in ("live", "attack"):
        raise unknown("label", label, ("live", "attack"))
    if (label == "live" and attack) or not subject.strip():
        raise InputError("Give --subject a name, and use --attack only with --label attack.")
    known = {"label": label, "attack": attack, "subject": subject, "clip": clip}
    rows: list[dict[str, str]] = []
    skipped: Counter[str] = Counter()
    writes: deque[Future[None]] = deque()
    with whole(out / clip) as folder, ThreadPoolExecutor(2) as writers:
        folder.mkdir()
        tracker = None
        try:
            for number, (when, frames) in enumerate(moments):
                if seconds is not None and when >= seconds:
                    break
                if tracker is None:
                    _earlier_rows(manifest, kind_of(frames))
                    tracker = Tracker(Cropper(Framing.for_looking(frames), detector))
                try:
                    face = tracker.follow(frames, {reference_of(frames): box} if box else {})
                    tracker.cropper.crop(frames, face, {})
                except Unusable as reason:
                    if not skipped[str(reason)]:
                        say(f"At {when:.1f} s, unusable: {reason}.")
                    skipped[str(reason)] += 1
                    continue
                names = {
                    name: f"{number:06d}-{name}{'.jpg' if image.ndim == 3 else '.png'}"
                    for name, image in frames.items()
                }
                writes.extend(writers.submit(_write, folder / name, frames[stream]) for stream, name in names.items())
                rows.append({stream: f"{clip}/{name}" for stream, name in names.items()} | {"box": str(face)} | known)
                while len(writes) > _BACKLOG:
                    writes[0].result()
                    writes.popleft()
        except KeyboardInterrupt:
            say("Stopped.")
        for write in writes:
            write.result()
        if not rows or tracker is None:
            cause = f"mostly, {skipped.most_common(1)[0][0]}" if skipped else "the sources gave no frames"
            raise InputError(f"No usable frame was recorded: {cause}. Check the sources, the light and the distance.")
    with FileLock(out / ".lock"):
        every = [*_earlier_rows(manifest, tracker.cropper.framing.kind), *rows]
        header = list({name: None for row in every for name in row})
        write_table(manifest, header, ([row.get(name, "") for name in header] for row in every))
    return Recording(manifest, len(rows), skipped)


def _earlier_rows(manifest: Path, kind: str) -> list[Mapping[str, str]]:
    if not manifest.exists():
        return []
    columns = read_table(manifest, COLUMNS).columns
    if ("left" in columns) != (kind == "stereo"):
        raise InputError(f"{manifest} does not hold {kind} captures. Record into another folder.")
    return [dict(zip(columns, cells, strict=True)) for cells in zip(*columns.values(), strict=True)]
