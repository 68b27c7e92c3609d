"""Recording labelled captures from the user's own rig into a manifest."""

import uuid
from collections import Counter
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from itertools import chain, takewhile
from pathlib import Path

from filelock import FileLock

from keras_fas.datasets.readers.manifest import COLUMNS
from keras_fas.faces.boxes import Box
from keras_fas.faces.cropping import Cropper
from keras_fas.faces.detection import Detector
from keras_fas.faces.framing import Framing
from keras_fas.io.files import whole
from keras_fas.io.images import encode_image
from keras_fas.io.streams import Frames, Moment, kind_of, reference_of
from keras_fas.io.tables import extend_table, read_table, says_live
from keras_fas.utils.errors import InputError, Unusable, unknown
from keras_fas.utils.progress import say

Cells = dict[str, str]
_BACKLOG = 4  # captures waiting to be written, before reading waits too


@dataclass(frozen=True)
class Recording:
    """`unusable` counts kept frames by their reason. `error` is what cut the clip short, if anything did."""

    manifest: Path
    kept: int
    unusable: Counter[str]
    error: BaseException | None


def record(
    out: Path, moments: Iterable[Moment], *, label: str, attack: str, subject: str, detector: Detector,
    box: Box | None = None, seconds: float | None = None,
) -> Recording:  # fmt: skip
    """Add one clip to the data set in `out`. Whatever ends it, the frames so far are kept.

    So are unusable frames, with no box, since rates without them would flatter the rig.
    """
    label, manifest, clip = label.lower(), out / "manifest.csv", f"clip-{uuid.uuid4().hex[:10]}"
    if label not in ("live", "attack"):
        raise unknown("--label", label, ("live", "attack"))
    if (label == "live" and attack) or not subject.strip() or {"\r", "\n"} & set(subject + attack):
        raise InputError("Give --subject a name of one line, and use --attack only with --label attack.")
    if says_live(attack):
        raise InputError(f"{attack!r} is no species of attack. Pass --label live, or another --attack.")
    moments = takewhile(lambda moment: seconds is None or moment[0] < seconds, moments)
    if (first := next(moments, None)) is None:
        raise InputError("No frame was recorded. Check the sources and --seconds.")
    kind = kind_of(first[1])
    if manifest.exists() and ("left" in read_table(manifest, COLUMNS, may_be_empty=True).columns) != (kind == "stereo"):
        raise InputError(f"{manifest} does not hold {kind} captures. Record into another folder.")
    known = {"label": label, "attack": attack, "subject": subject, "clip": clip}
    judged = _judged(chain([first], moments), Cropper(Framing.for_looking(first[1]), detector), box)
    writes: list[tuple[Future[Cells], Cells, str]] = []
    error: BaseException | None = None
    with whole(out / clip) as folder:
        folder.mkdir()
        with ThreadPoolExecutor(2) as writers:
            try:
                for number, (frames, face, reason) in enumerate(judged):
                    writes.append((writers.submit(_write, folder, number, frames), face, reason))
                    if number >= _BACKLOG:
                        writes[-1 - _BACKLOG][0].result()
            except (Exception, KeyboardInterrupt) as cause:
                error = cause
        error = error or next(filter(None, (write.exception() for write, _, _ in writes)), None)
        written = [(write.result(), face, reason) for write, face, reason in writes if not write.exception()]
        if error and not written:
            raise error
    rows = [{name: f"{clip}/{file}" for name, file in files.items()} | face | known for files, face, _ in written]
    with FileLock(out / ".lock"):
        try:
            extend_table(manifest, COLUMNS, rows)
        except (InputError, OSError):
            say(f"The frames are in {out / clip}, but could not be listed.")
            raise
    return Recording(manifest, len(rows), Counter(reason for _, _, reason in written if reason), error)


def _judged(moments: Iterable[Moment], cropper: Cropper, box: Box | None) -> Iterator[tuple[Frames, Cells, str]]:
    """Each moment's frames, with its face's boxes or else the reason why it is unusable."""
    said = set()
    for when, frames in moments:
        try:
            face = cropper.find(frames, {reference_of(frames): box} if box else {})
            cropper.crop(frames, face)
        except Unusable as reason:
            if str(reason) not in said:
                said.add(str(reason))
                say(f"At {when:.1f} s, unusable: {reason}.")
            yield frames, {"box": ""}, str(reason)
        else:
            yield frames, {"left_box" if name == "left" else "box": str(own) for name, own in face.items()}, ""


def _write(folder: Path, number: int, frames: Frames) -> dict[str, str]:
    """All of a moment's images, or none."""
    names = {name: f"{number:06d}-{name}{'.jpg' if image.ndim == 3 else '.png'}" for name, image in frames.items()}
    try:
        for stream, name in names.items():
            (folder / name).write_bytes(encode_image(frames[stream], name[-4:]))
    except OSError:
        for name in names.values():
            (folder / name).unlink(missing_ok=True)
        raise
    return names
