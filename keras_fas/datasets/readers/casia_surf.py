"""CASIA-SURF, in its three layouts. The current release calls live 0; the other two call it 1."""

import re
from pathlib import Path

from keras_fas.datasets.capture import Capture
from keras_fas.datasets.readers import cefa
from keras_fas.datasets.readers.lists import Line, find_lists, find_root, first_word, read_lines
from keras_fas.datasets.readers.options import ReadOptions

_CLIP = re.compile(r"(real|fake)_part/(?:.*/)?([^/]+)/([^/]+)\.rssdk/")
_NAMES = {"train": "train", "dev": "val", "test": "test"}


def _capture(line: Line, frame: Line, root: str, split: str, live_label: str) -> Capture:
    clip = _CLIP.search(frame.paths[0])
    live = line.is_live(live_label, clip[1] == "real" if clip else None)
    capture = Capture(frame.sources(root), line.where, live, split=split, cropped=True, listed=" ".join(line.paths))
    if clip:
        capture.attack, capture.subject, capture.clip = (
            "" if live else clip[3],
            clip[2],
            f"{clip[2]}/{clip[3]}",
        )
    return capture


def _read(lists: dict[str, Path], live_label: str, options: ReadOptions, only: str = "") -> list[Capture]:
    captures = []
    for split, listing in lists.items():
        root = find_root(listing)
        for line in read_lines(listing):
            if only in line.paths[0]:
                frames = line.frames(root, options.frames_per_clip)
                captures += [_capture(line, frame, root, split, live_label) for frame in frames]
    return captures


def read_challenge(folder: Path, options: ReadOptions) -> list[Capture]:
    """A private list, which has labels, takes the place of the public one."""
    public = find_lists(folder, {split: f"{name}_public_list.txt" for split, name in _NAMES.items()})
    private = find_lists(folder, {split: f"{name}_private_list.txt" for split, name in _NAMES.items()})
    return _read(find_lists(folder, {"train": "train_list.txt"}) | public | private, "1", options)


def read_release(folder: Path, options: ReadOptions) -> list[Capture]:
    """An image list takes the place of the video list."""
    videos, images = (
        find_lists(folder, {split: f"CASIA_SURF@p1_{unit}_{split}.txt" for split in _NAMES})
        for unit in ("video", "image")
    )
    return _read(videos | images, "0", options)


def read_flex_modal(folder: Path, options: ReadOptions) -> list[Capture]:
    """These lists also name CeFA frames, which are not part of CASIA-SURF and are left out."""
    names = {split: f"CASIA-SURF_CeFA_{name}.txt" for split, name in _NAMES.items()}
    lists = find_lists(folder, names) or (find_lists(folder.parent, names) if folder.name == "CASIA-SURF-CROP" else {})
    return _read(lists, "1", options, only=".rssdk/")


def read_list(listing: Path, options: ReadOptions) -> list[Capture] | None:
    word = first_word(listing)
    if not re.fullmatch(r"[^,;]*(/color(/[^,;]*)?|-color\.jpg)", word) or cefa.named_by(word):
        return None
    return _read({"": listing}, "0" if listing.name.startswith("CASIA_SURF@") else "1", options)
