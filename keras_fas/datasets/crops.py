"""Crops of many captures, made once on all cores and kept in a cache that runs may share."""

import hashlib
import json
import os
import sqlite3
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from keras_fas.datasets.capture import Capture
from keras_fas.faces.boxes import jitter
from keras_fas.faces.cropping import Cropper, Crops
from keras_fas.faces.detection import hog
from keras_fas.faces.framing import Framing
from keras_fas.io.streams import CHANNELS
from keras_fas.utils.errors import InputError, Unusable
from keras_fas.utils.forking import PerThread
from keras_fas.utils.parallel import ordered_map
from keras_fas.utils.progress import say, track

_VERSION = 3  # raise it whenever the crop function gives other pixels
_NOT_DAMAGE = ("SQLITE_FULL", "SQLITE_IOERR", "SQLITE_BUSY", "SQLITE_CANTOPEN")


def cache_folder() -> Path:
    """It holds face crops, so only its owner may read it."""
    base = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    folder = Path(os.environ.get("KFAS_CACHE") or base / "keras-fas")
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder


def record_type(framing: Framing) -> np.dtype:
    """How the crops of one capture are held."""
    size = framing.crop_size
    return np.dtype(
        [(name, "u1" if CHANNELS[name] == 3 else "<u2", (size, size, CHANNELS[name])) for name in framing.streams]
    )


def _floats(batch: Crops) -> Crops:
    return {name: crops.astype(np.float32) for name, crops in batch.items()}


def _stamp(path: str | Path | None) -> object:
    try:
        status = os.stat(path or "")
    except OSError:
        return None
    return str(path), status.st_size, status.st_mtime_ns


def _checksum(key: int, reason: bytes, pixels: bytes) -> int:
    return zlib.crc32(pixels, zlib.crc32(b"%d %d %b" % (key, len(reason), reason)))


class _Store:
    """One SQLite file for each way of cropping. A row holds a crop, or the reason why there is none."""

    def __init__(self, cropper: Cropper) -> None:
        known = "dlib" if cropper.detector is hog else _stamp(getattr(cropper.detector, "path", None))
        detector = known or getattr(cropper.detector, "fingerprint", None) or os.urandom(8)
        setting = repr((_VERSION, cropper.framing.model_dump_json(), detector, _stamp(cropper.landmarks)))
        self.path = cache_folder() / f"crops-{hashlib.sha256(setting.encode()).hexdigest()[:16]}.sqlite"
        self.cropper = cropper

    def open(self) -> None:
        self.path.touch(mode=0o600)
        self.db = PerThread(partial(sqlite3.connect, self.path, timeout=600))
        self.db().execute("PRAGMA page_size = 32768")
        self.db().execute("CREATE TABLE IF NOT EXISTS crops (key INTEGER PRIMARY KEY, checksum, reason, pixels)")

    def add(self, rows: list[tuple[int, str, bytes]]) -> None:
        encoded = [(key, reason.encode(), pixels) for key, reason, pixels in rows]
        with self.db() as db:
            db.executemany("REPLACE INTO crops VALUES (?, ?, ?, ?)", ((r[0], _checksum(*r), *r[1:]) for r in encoded))

    def find(self, keys: list[int]) -> Iterator[tuple[int, str | None, bytes]]:
        """Each stored row's key, reason (None if the row is damaged) and pixels. One query, as each locks the file."""
        query = (
            "SELECT key, CAST(checksum AS INTEGER), CAST(ifnull(reason, '') AS BLOB), CAST(ifnull(pixels, '') AS BLOB)"
            " FROM crops WHERE key IN (SELECT value FROM json_each(?))"
        )
        for key, checksum, reason, pixels in self.db().execute(query, (json.dumps(keys),)):
            yield key, reason.decode() if checksum == _checksum(key, reason, pixels) else None, pixels

    def reasons(self, keys: list[int]) -> dict[int, str | None]:
        parts = (keys[start : start + 1024] for start in range(0, len(keys), 1024))
        return {key: reason for part in parts for key, reason, _ in self.find(part)}

    def pixels(self, keys: list[int]) -> bytearray:
        try:
            found = {key: pixels for key, reason, pixels in self.find(keys) if reason == ""}
            return bytearray().join(found[key] for key in keys)
        except (KeyError, sqlite3.Error):
            raise InputError(f"The crop cache {self.path} was damaged or deleted while in use. Run again.") from None


@dataclass(frozen=True)
class CropSet:
    """`rows[capture, copy]` points into the cache, and is 0 where that crop could not be made."""

    captures: list[Capture]
    framing: Framing
    rows: np.ndarray
    reasons: list[str]
    store: _Store

    @property
    def usable(self) -> np.ndarray:
        return np.flatnonzero(self.rows[:, 0])

    def stored(self, indices: Sequence[int] | np.ndarray, copies: np.ndarray | int = 0) -> Crops:
        """A batch of usable captures, as integers. A copy that could not be made gives way to the first."""
        rows = self.rows[indices, copies]
        rows = np.where(rows > 0, rows, self.rows[indices, 0])
        records = np.frombuffer(self.store.pixels(rows.tolist()), record_type(self.framing))
        return {name: records[name] for name in self.framing.streams}

    def read(self, indices: Sequence[int] | np.ndarray) -> Crops:
        """A float32 batch of usable captures."""
        return _floats(self.stored(indices))

    def batches(self, size: int = 64) -> Iterator[tuple[np.ndarray, Crops]]:
        usable = self.usable
        for start in range(0, len(usable), size):
            yield usable[start : start + size], self.read(usable[start : start + size])

    def other_cuts(self, index: int) -> Crops:
        """A float32 batch. Only close calls need it, so it is not cached."""
        return _floats(self.captures[index].other_cuts(self.store.cropper))

    def subset(self, indices: Sequence[int] | np.ndarray) -> "CropSet":
        captures, reasons = [self.captures[i] for i in indices], [self.reasons[i] for i in indices]
        return replace(self, captures=captures, rows=self.rows[np.asarray(indices, int)], reasons=reasons)


def _keys(capture: Capture, copies: int) -> list[int]:
    """Positive, and the same in any copy of the cache."""
    sources = [(name, _stamp(path), frame) for name, (path, frame) in capture.sources.items()]
    described = repr((sources, capture.boxes, capture.cropped, capture.depth_unit, capture.fault))
    digest = hashlib.blake2b(described.encode(errors="backslashreplace"), digest_size=8).digest()
    return [(int.from_bytes(digest) >> 2) + 1 + copy for copy in range(copies)]


def _crop(cropper: Cropper, copies: int, capture: Capture) -> list[tuple[str, bytes]]:
    """The plain crop, then copies from jittered boxes. The jitter depends on the pixels alone."""
    frames = capture.frames()
    try:
        boxes = cropper.find(frames, capture.boxes, capture.cropped)
        made = [cropper.crop(frames, boxes)]
    except Unusable as reason:
        return [(str(reason), b"")] * copies
    except InputError as error:
        raise InputError(f"{capture.where}: {error}") from None
    seed = sum(int(crop.sum()) for crop in made[0].values())
    for copy in range(1, copies):
        moved = {name: jitter(box, seed * 256 + copy) for name, box in boxes.items()}
        try:
            made.append(cropper.crop(frames, moved) if moved else {})
        except Unusable:
            made.append({})
    record = record_type(cropper.framing)
    return [
        ("", np.array(tuple(crops[name] for name in cropper.framing.streams), record).tobytes())
        if crops
        else ("no copy", b"")
        for crops in made
    ]


def _fill(store: _Store, captures: Sequence[Capture], keys: list[list[int]], copies: int) -> dict[int, str]:
    """Crop what is absent or damaged, and give every key's reason."""
    store.open()
    stored = store.reasons([key for own in keys for key in own])
    reasons = {key: reason for key, reason in stored.items() if reason is not None}
    if len(reasons) < len(stored):
        say(f"{len(stored) - len(reasons)} crops in the cache {store.path} are damaged. Cropping them again.")
    missing = [index for index, own in enumerate(keys) if not all(key in reasons for key in own)]
    made = ordered_map(partial(_crop, store.cropper, copies), [captures[index] for index in missing], chunk=64)
    pending: list[tuple[int, str, bytes]] = []
    for index, crops in zip(missing, track(made, "Cropping", len(missing)), strict=True):
        pending += [(key, *crop) for key, crop in zip(keys[index], crops, strict=True)]
        if len(pending) >= 1024 or index == missing[-1]:
            store.add(pending)
            reasons |= {key: reason for key, reason, _ in pending}
            pending = []
    if stored and missing and store.reasons(list(reasons)) != reasons:
        raise sqlite3.DatabaseError("it does not return what was stored")
    return reasons


def prepare(captures: Sequence[Capture], cropper: Cropper, copies: int = 1) -> CropSet:
    """Crop whatever the cache lacks. A changed file, box or setting is cropped again, and so is a damaged crop."""
    store, keys = _Store(cropper), [_keys(capture, copies) for capture in captures]
    for retried in (False, True):
        try:
            reasons = _fill(store, captures, keys, copies)
            break
        except (sqlite3.Error, UnicodeDecodeError) as error:  # SQLite's message may quote damaged bytes
            if retried or getattr(error, "sqlite_errorname", "").startswith(_NOT_DAMAGE):
                cause = f"The crop cache in {cache_folder()} failed: {error}. Free disk space, or delete it."
                raise InputError(cause) from None
            say(f"The crop cache {store.path} is damaged. Cropping again.")
            store.path.unlink(missing_ok=True)
    rows = np.array([[0 if reasons[key] else key for key in own] for own in keys], np.int64).reshape(-1, copies)
    return CropSet(list(captures), cropper.framing, rows, [reasons[own[0]] for own in keys], store)
