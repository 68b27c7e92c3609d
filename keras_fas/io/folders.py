"""Folders of frames, timed and paired by the numbers in their names."""

import re
from collections.abc import Mapping
from decimal import Decimal
from itertools import pairwise
from pathlib import Path
from statistics import median_low
from typing import NamedTuple

from keras_fas.io.images import IMAGE_SUFFIXES
from keras_fas.io.pairing import MAX_SKEW, paired
from keras_fas.utils.errors import InputError
from keras_fas.utils.progress import say

_UNITS = {"s": Decimal(1), "ms": Decimal("1e-3"), "us": Decimal("1e-6"), "ns": Decimal("1e-9")}
_COUNTED, _TIMED, _UNKNOWN = "frame numbers", "times", "no one number that tells the frames apart"


class _Folder(NamedTuple):
    """`files` is by frame number, by seconds, or by position, in order. `kind` tells which."""

    kind: str
    files: dict[Decimal, Path]
    note: str = ""


def _read_as(numbers: list[Decimal], files: list[Path]) -> _Folder | None:
    """Distinct numbers are times if they are dates since 2001, or if they have decimals or rise in long steps.

    Their unit is then the one that gives 0.5 to 500 frames a second.
    """
    ordered = dict(sorted(zip(numbers, files, strict=True)))
    if len(ordered) < len(files):
        return None
    steps = sorted(after - before for before, after in pairwise(ordered)) or [Decimal(1)]
    step, first = median_low(steps), min(ordered)
    unit = next((one for one in _UNITS.values() if 1e9 <= first * one < 4e9 and 5e-4 < step * one <= 3600), None)
    note = ""
    if not unit:
        if all(number % 1 == 0 for number in steps) and steps[len(steps) // 4] < 15:
            return _Folder(_COUNTED, ordered)
        if not (name := next((name for name, one in _UNITS.items() if 0.002 <= float(step * one) < 2), "")):
            return None
        unit, note = _UNITS[name], f"The names in {files[0].parent} rise by {step}, and are taken as times in {name}."
    return _Folder(_TIMED, {number * unit: file for number, file in ordered.items()}, note)


def _read(folder: Path) -> _Folder:
    files = [path for path in folder.glob("[!.]*") if path.suffix.lower() in IMAGE_SUFFIXES]
    if not files:
        raise InputError(f"{folder} holds no images. Give a folder with one image for each frame.")
    files.sort(key=lambda path: ([int(digits) for digits in re.findall(r"\d+", path.stem)], path.name))
    fields = [[Decimal(number) for number in re.findall(r"\d+(?:\.\d+)?", file.stem)] for file in files]
    columns = zip(*fields, strict=True) if len(set(map(len, fields))) == 1 else ()
    readings = [one for numbers in columns if (one := _read_as(list(numbers), files))]
    by_position = _Folder(_UNKNOWN, {Decimal(place): file for place, file in enumerate(files)})
    # With decimals, 0.25 comes before 0.5. A number that runs against the other numbers' order is part of one.
    readings = [one for one in readings if list(one.files.values()) == files or any(key % 1 for key in fields[-1])]
    return max(reversed(readings), key=lambda one: one.kind == _TIMED, default=by_position)


def folder_frames(paths: Mapping[str, str], rate: float) -> list[tuple[float, dict[str, Path]]]:
    """Each moment's seconds since the first frame, and its file in each folder. Numbers count `rate` to the second."""
    folders = {name: _read(Path(path)) for name, path in paths.items()}
    every, named = list(folders.values()), " and ".join(paths.values())
    kinds, start = {folder.kind for folder in every}, min(min(folder.files) for folder in every)
    for note in filter(None, (folder.note for folder in every)):
        say(note)
    if kinds == {_TIMED} and max(min(one.files) for one in every) - min(max(one.files) for one in every) <= MAX_SKEW:
        timed = {name: [(float(key - start), file) for key, file in one.files.items()] for name, one in folders.items()}
        found, rule = list(paired(timed)), "by the times in their names"
    elif kinds == {_COUNTED} and (shared := set.intersection(*(set(folder.files) for folder in every))):
        found = [
            (float(key - start) / rate, {n: one.files[key] for n, one in folders.items()}) for key in sorted(shared)
        ]
        rule = "by the numbers in their names"
    else:
        return _by_position(folders, paths, rate)
    if not found:
        raise InputError(f"No frames in {named} are close enough in time to pair. Record them together.")
    if alone := sum(len(folder.files) - len(found) for folder in every):
        say(f"{named} are paired {rule}. Files with no partner are left out: {alone}.")
    return found


def _by_position(
    folders: Mapping[str, _Folder], paths: Mapping[str, str], rate: float
) -> list[tuple[float, dict[str, Path]]]:
    """For names that cannot be matched. The folder whose names tell most gives the times."""
    every = list(folders.values())
    described = "; ".join(
        f"{paths[name]} has {len(one.files)} files, named with {one.kind}" for name, one in folders.items()
    )
    if len({len(folder.files) for folder in every}) > 1:
        raise InputError(f"The folders' names do not match: {described}. Give the frames of one moment one number.")
    if len(every) > 1:
        say(f"The folders' names do not match, so their files are paired in order: {described}.")
    clock = min(every, key=lambda folder: (_TIMED, _COUNTED, _UNKNOWN).index(folder.kind))
    start, per_second = min(clock.files), 1 if clock.kind == _TIMED else rate
    return [
        (float(key - start) / per_second, dict(zip(folders, files, strict=True)))
        for key, *files in zip(clock.files, *(folder.files.values() for folder in every), strict=True)
    ]
