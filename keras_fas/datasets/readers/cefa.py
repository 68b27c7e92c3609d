"""CASIA-SURF CeFA. The current release calls live 0; the challenge release calls it 1."""

import re
from pathlib import Path

from keras_fas.datasets.capture import SPLITS, Capture
from keras_fas.datasets.readers.lists import find_lists, find_root, first_word, read_lines
from keras_fas.datasets.readers.options import ReadOptions

_CLIP = re.compile(r"(?:^|/)([123]_\d+)_\d_\d_([1-4])(?:/|$)")
_MASK = re.compile(r"(?:^|/)([12])_(\d+)(?:_\d){5}(?:/|$)")
_SPECIES = {"1": "", "2": "cloth", "3": "photo", "4": "screen"}
_MASKS = {"1": "3d-mask", "2": "silicone-mask"}


def named_by(path: str) -> tuple[str, str] | None:
    """The species, empty for live, and the subject that a clip's name gives. Each mask is a subject."""
    if mask := _MASK.search(path):
        return _MASKS[mask[1]], f"{_MASKS[mask[1]]}_{mask[2]}"
    return (_SPECIES[clip[2]], clip[1]) if (clip := _CLIP.search(path)) else None


def _read(lists: dict[str, Path], live_label: str, options: ReadOptions) -> list[Capture]:
    captures = []
    for split, listing in lists.items():
        root = find_root(listing)
        for line in read_lines(listing):
            named = named_by(line.paths[0])
            live = line.is_live(live_label, not named[0] if named else None)
            attack, subject = named or ("", "")
            for frame in line.frames(root, options.frames_per_clip):
                clip = frame.paths[0].rsplit("/", 2)[0]
                captures.append(
                    Capture(
                        frame.sources(root),
                        line.where,
                        live,
                        attack,
                        subject,
                        clip,
                        split,
                        cropped=True,
                        listed=" ".join(line.paths),
                    )
                )
    return captures


def _protocol(listing: Path) -> dict[str, Path]:
    """The three lists of the protocol that `listing` belongs to."""
    stem = re.sub(r"(train|dev|test)(_ref|_res)?\.txt$", "", listing.name)
    plain = find_lists(listing.parent, {split: f"{stem}{split}*.txt" for split in SPLITS})
    return plain | find_lists(listing.parent, {split: f"{stem}{split}_ref.txt" for split in SPLITS})


def _first_protocol(folder: Path, patterns: list[str], live_label: str, options: ReadOptions) -> list[Capture] | None:
    for pattern in patterns:
        if found := find_lists(folder, {"": pattern}):
            return _read(_protocol(found[""]), live_label, options)
    return None


def read_release(folder: Path, options: ReadOptions) -> list[Capture] | None:
    """Protocol 4.1 if it is there, otherwise the first by name; image lists before video lists."""
    patterns = [f"CASIA_CeFA@{protocol}_{unit}_*.txt" for protocol in ("p4.1", "*") for unit in ("image", "video")]
    return _first_protocol(folder, patterns, "0", options)


def read_challenge(folder: Path, options: ReadOptions) -> list[Capture] | None:
    return _first_protocol(folder, ["[1-4]@[1-3]_*.txt"], "1", options)


def read_list(listing: Path, options: ReadOptions) -> list[Capture] | None:
    """A training list stands for its whole protocol; any other list stands for itself."""
    release = listing.name.startswith("CASIA_CeFA@")
    if not (release or re.match(r"[1-4]@[1-3]_", listing.name) or named_by(first_word(listing))):
        return None
    lists = _protocol(listing) if listing.stem.endswith("train") else {"": listing}
    return _read(lists, "0" if release else "1", options)
