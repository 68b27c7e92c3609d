"""Our own manifest: a CSV file with one capture to a row."""

import os
from collections import defaultdict
from pathlib import Path

from keras_fas.datasets.capture import Capture, Source
from keras_fas.datasets.readers.options import ReadOptions
from keras_fas.faces.boxes import Box
from keras_fas.io.streams import STREAMS, kind_of, millimetres_per, stream_of_box
from keras_fas.io.tables import Table, read_table
from keras_fas.utils.errors import InputError

COLUMNS = (
    *STREAMS,
    "label",
    "attack",
    "subject",
    "clip",
    "split",
    "box",
    *(f"{name}_box" for name in STREAMS),
)
_SPLITS = {"": "", "train": "train", "training": "train", "test": "test", "testing": "test"} | dict.fromkeys(
    ("dev", "val", "valid", "validation", "development"), "dev"
)


def read_folder(folder: Path, options: ReadOptions) -> list[Capture] | None:
    return read(folder / "manifest.csv", options) if (folder / "manifest.csv").is_file() else None


def read(path: Path, options: ReadOptions) -> list[Capture]:
    millimetres_per(options.depth_unit)
    table = read_table(path, COLUMNS)
    if not options.labels:
        table.columns.update(label=[], split=[])
    streams = {name: table.columns[name] for name in STREAMS if name in table.columns}
    try:
        kind_of(streams)
    except InputError as error:
        raise InputError(f"{path} has the wrong stream columns. {error}") from None
    boxes = {name: cells for name, cells in table.columns.items() if name in COLUMNS and name.endswith("box")}
    root, subjects = os.path.join(path.resolve().parent, ""), _one_spelling(table.column("subject"))
    labels = table.labels(options.live_label)
    described = zip(
        labels, table.species(labels), subjects, _clips(subjects, table.column("clip")),
        _splits(table), table.column("skin_tone"), table.column("origin"), strict=True,
    )  # fmt: skip
    captures = []
    for index, (live, attack, subject, clip, split, tone, origin) in enumerate(described):
        files = {name: cells[index].replace("\\", "/") for name, cells in streams.items() if cells[index]}
        capture = Capture(
            {name: Source(file if os.path.isabs(file) else root + file) for name, file in files.items()},
            f"{path}, row {table.rows[index]}", live, attack, subject, clip, split,
            depth_unit=options.depth_unit, skin_tone=tone, simulated=origin == "simulated",
        )  # fmt: skip
        try:
            if len(files) < len(streams):
                kind_of(files)
            for column, cells in boxes.items():
                if cells[index]:
                    capture.boxes[stream_of_box(column, files)] = Box.parse(cells[index])
        except InputError as error:
            capture.fault = str(error)
        captures.append(capture)
    return captures


def _one_spelling(names: list[str]) -> list[str]:
    """`Ann` and `ann` are one subject, who must not land in two splits."""
    first: dict[str, str] = {}
    return [first.setdefault(name.casefold(), name) for name in names]


def _clips(subjects: list[str], clips: list[str]) -> list[str]:
    """Where most clip names recur across subjects, they count within each subject."""
    owners = defaultdict(set)
    for subject, clip in zip(subjects, clips, strict=True):
        owners[clip].add(subject)
    if 2 * sum(len(shared) > 1 for shared in owners.values()) <= len(owners):
        return clips
    return [clip and f"{subject}/{clip}" for subject, clip in zip(subjects, clips, strict=True)]


def _splits(table: Table) -> list[str]:
    cells = [cell.lower() for cell in table.column("split")]
    for cell in dict.fromkeys(cells):
        if cell not in _SPLITS:
            raise table.fault(cells.index(cell), f"unknown split {cell!r}. Write train, dev or test.")
    return [_SPLITS[cell] for cell in cells]
