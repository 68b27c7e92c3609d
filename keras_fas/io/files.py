"""Writing files and folders whole or not at all."""

import itertools
import json
import os
import shutil
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from keras_fas.utils.errors import InputError

PARTIAL = ".partial-"
_LITTER = (PARTIAL, ".lock", ".DS_Store")
# A user's file may have a marker's name. For each marker: a file that such a folder of ours has, and words in it.
_PROOFS = {
    "settings.json": ("settings.json", [b'"format_version"', b'"fingerprint"', b'"recipe"']),
    "scores.csv": ("metrics.json", [b'"apcer_by_attack"', b'"protocol"', b'"test"']),
    "simulated.txt": ("simulated.txt", [b"kfas simulate "]),
    "assets/liveness.tflite": ("settings.gradle.kts", [b'rootProject.name = "keras-fas"']),
}


def is_ours(folder: Path, marker: str) -> bool:
    """Whether we wrote `folder`, as the kind that always holds the file `marker`."""
    proof, words = _PROOFS.get(marker, (marker, []))
    if not (folder / marker).is_file() or not (folder / proof).is_file():
        return False
    with (folder / proof).open("rb") as file:
        return all(map(file.read(1 << 24).__contains__, words))


def refuse_overwrite(path: Path, force: bool, marker: str | None = None) -> None:
    """Raise unless `path` is free: absent, an empty folder, or given up with `force`.

    `marker` is a file that our kind of folder always holds. Even `force` replaces no folder that is not ours.
    """
    if not os.path.lexists(path):
        return
    if not (path.is_dir() if marker else path.is_file()):
        raise InputError(f"{path} exists and is not a {'folder' if marker else 'file'}. Choose another path.")
    if marker and all(child.name.startswith(_LITTER) for child in path.iterdir()):
        return
    if marker and not is_ours(path, marker):
        raise InputError(f"{path} holds other files, which are never overwritten. Choose an empty folder.")
    if not force:
        raise InputError(f"{path} already exists. Choose another path, or pass --force to replace it.")


@contextmanager
def whole(path: Path, ours: Callable[[str], object] = lambda name: False) -> Iterator[Path]:
    """Yield a scratch path, for a file or a folder, that takes the place of `path` on success.

    Of a folder that was there, only the files whose relative names `ours` accepts go. All else stays.
    """
    if Path.cwd().is_relative_to(path.resolve()):
        raise InputError(f"{path} is, or holds, the working folder. Name a new folder inside it.")
    path = path.resolve() if path.is_dir() else path
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f"{PARTIAL}{uuid.uuid4().hex[:8]}-{path.name}")
    try:
        yield scratch
        if scratch.is_file():
            with scratch.open("rb+") as file:
                os.fsync(file.fileno())
        if scratch.is_dir() and path.is_dir():
            _replace_folder(scratch, path, ours)
        else:
            os.replace(scratch, path)
    finally:
        if scratch.is_dir():
            shutil.rmtree(scratch)
        scratch.unlink(missing_ok=True)


def _replace_folder(new: Path, path: Path, ours: Callable[[str], object]) -> None:
    """Nothing is deleted until the new folder is in place, with the user's files in it."""
    files = (file.relative_to(path) for file in path.rglob("*") if file.is_file() and not file.is_symlink())
    written = {file for file in files if ours(file.as_posix())}
    folders = {Path(), *(folder for file in written for folder in file.parents)}
    others = {folder / name for folder in folders for name in os.listdir(path / folder)} - written - folders
    for other in others:
        if (new / other).exists():
            raise InputError(f"{path / other} was not written by kfas, and is in the way. Move it, or write elsewhere.")
    old = path.with_name(f"{path.name}.replaced-{uuid.uuid4().hex[:8]}")
    try:
        os.replace(path, old)
        os.replace(new, path)
    finally:
        if not path.exists():
            os.replace(old, path)
    for other in others:
        (path / other).parent.mkdir(parents=True, exist_ok=True)
        os.replace(old / other, path / other)
    for file in written:
        (old / file).unlink()
    for folder in sorted(folders, reverse=True):
        (old / folder).rmdir()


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
