"""Counts, faults and a contact sheet for a data set."""

import hashlib
import itertools
import os
from collections import Counter, defaultdict
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from PIL import Image, PngImagePlugin

from keras_fas.datasets.capture import Capture, Dataset
from keras_fas.datasets.readers.options import evenly
from keras_fas.datasets.splits import divide, leaks
from keras_fas.faces.cropping import Cropper, Crops
from keras_fas.faces.pictures import side_by_side
from keras_fas.io.files import whole
from keras_fas.utils.errors import InputError, NoFace, Unusable
from keras_fas.utils.parallel import ordered_map
from keras_fas.utils.progress import track

_SHEET_WIDTH = 1200
_SHEET_ROWS = 20
_SHEET_TAG = ("Software", "kfas inspect")


def default_sheet() -> Path:
    """The usual name, numbered if a file that is not our last sheet has it."""
    for number in itertools.count(1):
        path = Path(f"kfas-contact-sheet{f'-{number}' if number > 1 else ''}.png")
        with suppress(OSError), Image.open(path, formats=["PNG"]) as file:
            if _SHEET_TAG in file.info.items():
                break
        if not os.path.lexists(path):
            break
    return path


def _species(capture: Capture) -> str:
    return "unlabelled" if capture.live is None else "live" if capture.live else capture.attack or "unspecified"


def _crops(cropper: Cropper, capture: Capture, frames: dict[str, np.ndarray]) -> Crops:
    return cropper.crop(frames, cropper.find(frames, capture.boxes, capture.cropped))


def _examine(cropper: Cropper, capture: Capture) -> tuple[str, str, list[bytes]]:
    """The kind of fault, its message, and a digest of each image that is not blank."""
    try:
        frames = capture.frames()
    except InputError as error:
        return "unreadable", str(error), []
    digests = [hashlib.sha1(image.tobytes()).digest() for image in frames.values() if np.ptp(image[::4, ::4])]
    try:
        _crops(cropper, capture, frames)
    except (Unusable, InputError) as reason:
        return "no_face" if isinstance(reason, NoFace) else "unusable", f"{capture.where}: {reason}.", digests
    return "", "", digests


def inspect(dataset: Dataset, cropper: Cropper, sheet: Path | None) -> dict[str, Any]:
    captures = dataset.captures
    problems, split_of = leaks(captures), {id(capture): capture.split for capture in captures}
    try:
        if not problems:
            split_of = {id(capture): name for name, part in vars(divide(captures)).items() for capture in part}
    except InputError as error:
        problems.append(str(error))
    faults: Counter[str] = Counter()
    first_seen: dict[bytes, Capture] = {}
    usable = defaultdict(list)
    examined = track(ordered_map(partial(_examine, cropper), captures), "Reading", len(captures))
    for capture, (fault, message, digests) in zip(captures, examined, strict=True):
        twins = [first_seen.setdefault(digest, capture) for digest in digests]
        if twin := next((other for other in twins if split_of[id(other)] != split_of[id(capture)]), None):
            problems.append(f"{capture.where}: an image is identical to one in another split ({twin.where}).")
        if fault:
            faults[fault] += 1
            problems.append(message)
        else:
            usable[_species(capture)].append(capture)
    if sheet and usable:
        (tags := PngImagePlugin.PngInfo()).add_text(*_SHEET_TAG)
        with whole(sheet) as scratch:
            Image.fromarray(_contact_sheet(cropper, usable)).save(scratch, "PNG", pnginfo=tags)
    live, attack = (sum(capture.live is side for capture in captures) for side in (True, False))
    if bool(live) != bool(attack):
        problems.append(f"{dataset.path} has one class only. Training from scratch needs live captures and attacks.")
    return {
        "layout": dataset.layout,
        "captures": len(captures),
        "live": live,
        "attack": attack,
        "subjects": len({capture.subject for capture in captures} - {""}),
        "streams": list(dataset.streams),
        "depth_kind": dataset.depth_kind(),
        "by_split": dict(Counter(split_of[id(capture)] or "none" for capture in captures)),
        "by_species": dict(Counter(map(_species, captures))),
        "by_subject": dict(Counter(capture.subject for capture in captures if capture.subject)),
        **{fault: faults[fault] for fault in ("unreadable", "no_face", "unusable")},
        "contact_sheet": str(sheet) if sheet and usable else None,
        "problems": problems,
    }


def _contact_sheet(cropper: Cropper, by_species: dict[str, list[Capture]]) -> np.ndarray:
    """One titled row for each species."""
    rows = []
    for species, captures in list(by_species.items())[:_SHEET_ROWS]:
        chosen = (captures[index] for index in evenly(len(captures), 12 // len(cropper.framing.streams)))
        pictures = [side_by_side(_crops(cropper, capture, capture.frames())) for capture in chosen]
        strip = np.hstack([np.pad(picture, ((24, 0), (0, 4), (0, 0))) for picture in pictures])
        row = np.pad(strip, ((0, 0), (0, _SHEET_WIDTH - strip.shape[1]), (0, 0)))
        rows.append(cv2.putText(row, species, (2, 18), cv2.FONT_HERSHEY_SIMPLEX, 0.55, (255, 255, 255), 1, cv2.LINE_AA))
    return np.vstack(rows)
