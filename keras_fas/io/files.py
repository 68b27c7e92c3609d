"""Writing files and folders whole or not at all."""

import itertools
import json
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from keras_fas.utils.errors import InputError

PARTIAL = ".partial-"
_LITTER = (PARTIAL, ".lock", ".DS_Store")


def refuse_overwrite(path: Path, force: bool, marker: str | None = None) -> None:
    """Raise unless `path` is free: absent, an empty folder, or given up with `force`.

    `marker` is a file that our kind of folder always holds. Even `force` replaces no folder without it.
    """
    if not path.exists():
        return
    if path.is_dir() != bool(marker):
        raise InputError(f"{path} exists and is not a {'folder' if marker else 'file'}. Choose another path.")
    if marker and all(child.name.startswith(_LITTER) for child in path.iterdir()):
        return
    if marker and not (path / marker).exists():
        raise InputError(f"{path} holds other files, which are never overwritten. Choose an empty folder.")
    if not force:
        raise InputError(f"{path} already exists. Choose another path, or pass --force to replace it.")


@contextmanager
def whole(path: Path) -> Iterator[Path]:
    """Yield a scratch path, for a file or a folder, that takes the place of `path` on success."""
    if Path.cwd().is_relative_to(path.resolve()):
        raise InputError(f"{path} is, or holds, the working folder. Name a new folder inside it.")
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f"{PARTIAL}{uuid.uuid4().hex[:8]}-{path.name}")
    try:
        yield scratch
        if scratch.is_file():
            with scratch.open("rb+") as file:
                os.fsync(file.fileno())
        elif path.is_dir():
            shutil.rmtree(path)
        os.replace(scratch, path)
    finally:
        if scratch.is_dir():
            shutil.rmtree(scratch)
        scratch.unlink(missing_ok=True)


def write_bytes(path: Path, content: bytes) -> None:
    with whole(path) as scratch:
        scratch.write_bytes(content)


def write_json(path: Path, content: Any) -> None:
    write_bytes(path, (json.dumps(content, indent=2, allow_nan=False) + "\n").encode())


def numbered_folder(parent: Path) -> Path:
    """Make a new folder in `parent`, with the first number that is free."""
    for number in itertools.count(1):
        with suppress(FileExistsError):
            (folder := parent / f"{number:03d}").mkdir(parents=True)
            break
    return folder
