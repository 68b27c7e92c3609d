"""Frames over time, from cameras, video files and folders."""

import re
import time
from collections.abc import Iterator, Mapping
from pathlib import Path

import cv2
import numpy as np

from keras_fas.io.images import IMAGE_SUFFIXES, read_image
from keras_fas.io.streams import kind_of, standardise
from keras_fas.io.video import VIDEO_SUFFIXES, Player, Timing, open_video, paired_frames
from keras_fas.utils.errors import InputError

SIDE_BY_SIDE = "side_by_side"
Moment = tuple[float, dict[str, np.ndarray]]


def _is_camera(source: str) -> bool:
    return source.isdecimal() and not Path(source).exists()


def is_stream(source: str) -> bool:
    return _is_camera(source) or Path(source).is_dir() or Path(source).suffix.lower() in VIDEO_SUFFIXES


def moments(sources: Mapping[str, str], depth_unit: str = "mm", folder_rate: float = 30) -> Iterator[Moment]:
    """Yield a time in seconds and each stream's frame at that time.

    A source is a camera's number, a video file, or a folder of frames taken `folder_rate` to the second.
    The stream `side_by_side` stands for `left` and `right` in one frame.
    """
    kind_of([part for name in sources for part in (("left", "right") if name == SIDE_BY_SIDE else (name,))])
    cameras = [_is_camera(source) for source in sources.values()]
    if any(cameras) != all(cameras):
        raise InputError("Cameras cannot be paired with recordings. Give one kind for every stream.")
    for when, frames in _cameras(sources) if all(cameras) else _recordings(sources, depth_unit, folder_rate):
        yield when, split_views(frames)


def split_views(frames: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    if SIDE_BY_SIDE not in frames:
        return frames
    if len(frames) > 1:
        raise InputError("--side-by-side holds both views. Give no other stream with it.")
    both, half = frames[SIDE_BY_SIDE], frames[SIDE_BY_SIDE].shape[1] // 2
    return {"left": both[:, :half], "right": both[:, half : 2 * half]}


def _cameras(sources: Mapping[str, str]) -> Iterator[Moment]:
    """Every camera grabs before any decodes, which keeps their frames as close in time as they can be."""
    if "depth" in sources:
        raise InputError(
            "OpenCV cannot read metric depth from a camera. Save frames with its SDK, and give the folder."
        )
    cameras, start = {name: open_video(int(source)) for name, source in sources.items()}, time.monotonic()
    while all([camera.grab() for camera in cameras.values()]):  # noqa: C419
        when, images = (
            time.monotonic() - start,
            {name: camera.retrieve()[1] for name, camera in cameras.items()},
        )
        if any(image is None for image in images.values()):
            return
        yield (
            when,
            {name: standardise(name, cv2.cvtColor(image, cv2.COLOR_BGR2RGB)) for name, image in images.items()},
        )


def _frame_files(folder: Path) -> list[Path]:
    files = [path for path in folder.glob("[!.]*") if path.suffix.lower() in IMAGE_SUFFIXES]
    if not files:
        raise InputError(f"{folder} holds no images. Give a folder with one image for each frame.")
    return sorted(files, key=lambda path: ([int(digits) for digits in re.findall(r"\d+", path.stem)], path.name))


def _recordings(sources: Mapping[str, str], depth_unit: str, folder_rate: float) -> Iterator[Moment]:
    for source in sources.values():
        if not Path(source).exists() or not is_stream(source):
            raise InputError(f"{source} is not a video file, a folder of frames or a camera's number. Check the path.")
    folders = {name: _frame_files(Path(source)) for name, source in sources.items() if Path(source).is_dir()}
    if len({len(files) for files in folders.values()}) > 1:
        counts = ", ".join(f"{sources[name]} has {len(files)}" for name, files in folders.items())
        raise InputError(f"Folders are paired frame by frame, but {counts}. Remove the frames that lack a partner.")
    players = {name: Player(source) for name, source in sources.items() if name not in folders}
    timings = [
        Timing(len(folders[name]), folder_rate) if name in folders else Timing.of(sources[name]) for name in sources
    ]
    for when, indices in paired_frames(timings):
        yield when, {
            name: read_image(folders[name][index], name, depth_unit) if name in folders
            else standardise(name, players[name].frame(index))
            for name, index in zip(sources, indices, strict=True)
        }  # fmt: skip
