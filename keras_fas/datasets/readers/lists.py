"""The plain text lists in which the CASIA data sets come."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from keras_fas.datasets.capture import Source
from keras_fas.datasets.readers.options import evenly
from keras_fas.io.tables import read_text
from keras_fas.utils.errors import InputError

_DEPTH = re.compile(r"depth(/[^/]+|[^/]*)$", re.IGNORECASE)


class Line(NamedTuple):
    where: str
    paths: list[str]
    label: str | None

    def is_live(self, live_label: str, by_path: bool | None) -> bool | None:
        """The label, checked against what the path says."""
        live = by_path if self.label is None else self.label == live_label
        if by_path is not None and live != by_path:
            raise InputError(
                f"{self.where}: the label {self.label} contradicts the path {self.paths[0]}. In this layout "
                f"{live_label} is live. Use the lists that came with this copy of the data set."
            )
        return live

    def frames(self, root: str, count: int) -> list["Line"]:
        """A line names a frame, a folder of colour frames, or a clip that holds such a folder."""
        path = self.paths[0].rstrip("/")
        if os.path.splitext(path)[1] not in ("", ".rssdk"):
            return [self]
        inside = (f"{path}/{name}" for name in ("profile", "color"))
        folder = next((one for one in inside if os.path.isdir(root + one)), path)
        names = sorted((frame.name for frame in Path(root + folder).glob("[!.]*.jpg")), key=lambda one: (len(one), one))
        if not names:
            raise InputError(f"{self.where}: {root}{folder} holds no frames. Unpack the whole data set.")
        return [self._replace(paths=[f"{folder}/{names[index]}"]) for index in evenly(len(names), count)]

    def sources(self, root: str) -> dict[str, Source]:
        """Depth and IR follow colour on the line, or lie in folders beside it."""
        paths = self.paths
        if len(paths) == 1:
            clip, _, name = paths[0].rsplit("/", 2)
            paths = [paths[0], f"{clip}/depth/{name}", f"{clip}/ir/{name}"]
        elif not _DEPTH.search(paths[1]):
            raise InputError(f"{self.where}: the paths are not in the order colour, depth, IR. Reorder them.")
        return {
            "rgb": Source(root + paths[0]),
            "depth": Source(root + paths[1]),
            "ir": Source(root + paths[2]),
        }


def read_lines(path: Path) -> Iterator[Line]:
    for number, text in enumerate(read_text(path).splitlines(), 1):
        words = text.replace("\\", "/").split()
        label = words.pop() if words and words[-1] in ("0", "1") else None
        if not words or words[0].rpartition("/")[2].startswith("."):
            continue
        if len(words) not in (1, 3) or (len(words) == 1 and "/" not in words[0]):
            raise InputError(f"{path}, row {number}: expected one or three paths, then a label 0 or 1 if any.")
        yield Line(f"{path}, row {number}", words, label)


def first_word(path: Path) -> str:
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        return next(iter(file.read(4096).replace("\\", "/").split()), "")


def find_root(listing: Path) -> str:
    """The prefix of a list's paths: the nearest folder, from the list upwards, that holds their first part."""
    top = first_word(listing).partition("/")[0]
    folders = listing.resolve().parents[:3]
    return os.path.join(next((folder for folder in folders if (folder / top).is_dir()), folders[0]), "")


def find_lists(folder: Path, names: dict[str, str]) -> dict[str, Path]:
    """For each split, the first list that matches its pattern in `folder` or in `folder/protocol`."""
    found = {split: sorted([*folder.glob(name), *folder.glob(f"protocol/{name}")]) for split, name in names.items()}
    return {split: paths[0] for split, paths in found.items() if paths}
