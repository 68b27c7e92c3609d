"""Frames over time, from cameras, video files and folders."""

import threading
from collections.abc import Generator, Iterable, Mapping
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np

from keras_fas.io.cameras import camera_moments, is_camera
from keras_fas.io.folders import folder_frames
from keras_fas.io.images import read_stream
from keras_fas.io.pairing import paired
from keras_fas.io.streams import Moment, kind_of, millimetres_per, standardise
from keras_fas.io.video import VIDEO_SUFFIXES, pixels_of, timed_frames
from keras_fas.utils.errors import InputError

SIDE_BY_SIDE = "side_by_side"


def is_stream(source: str) -> bool:
    return is_camera(source) or Path(source).is_dir() or Path(source).suffix.lower() in VIDEO_SUFFIXES


def moments(
    sources: Mapping[str, str], depth_unit: str = "mm", folder_rate: float = 30, *,
    recording: bool = False, stop: threading.Event | None = None,
) -> Generator[Moment, None, None]:  # fmt: skip
    """Yield a time in seconds and each stream's frame at that time, until the sources end or `stop` is set.

    A source is a camera, a video file, or a folder of frames numbered `folder_rate` to the second.
    The stream `side_by_side` stands for `left` and `right` in one frame. A camera gives its newest frame, unless
    we are `recording`: then it gives all, and an unreadable image in a folder raises only after the others.
    """
    kind_of([part for name in sources for part in (("left", "right") if name == SIDE_BY_SIDE else (name,))])
    millimetres_per(depth_unit)
    cameras, stop = [is_camera(source) for source in sources.values()], stop or threading.Event()
    if any(cameras) != all(cameras):
        raise InputError("Cameras cannot be paired with recordings. Give one kind for every stream.")
    if all(cameras):
        found = camera_moments(sources, not recording, stop)
    else:
        found = _recordings(sources, depth_unit, folder_rate, recording, stop)
    with closing(found):
        for when, frames in found:
            yield when, split_views(frames)


def split_views(frames: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    if SIDE_BY_SIDE not in frames:
        return frames
    if len(frames) > 1:
        raise InputError("--side-by-side holds both views. Give no other stream with it.")
    both, half = frames[SIDE_BY_SIDE], frames[SIDE_BY_SIDE].shape[1] // 2
    return {"left": both[:, :half], "right": both[:, half : 2 * half]}


def _recordings(
    sources: Mapping[str, str], depth_unit: str, folder_rate: float, go_on: bool, stop: threading.Event
) -> Generator[Moment, None, None]:
    for name, source in sources.items():
        if not Path(source).exists() or not is_stream(source):
            raise InputError(
                f"{source} is not a video file, a folder of frames or a camera. Check --{name.replace('_', '-')}."
            )
    folders = {name: source for name, source in sources.items() if Path(source).is_dir()}
    streams: dict[str, Iterable[tuple[float, Any]]] = {
        name: timed_frames(source) for name, source in sources.items() if name not in folders
    }
    if folders:
        streams["files"] = folder_frames(folders, folder_rate)

    def read(name: str, found: dict[str, Any]) -> np.ndarray:
        if name in folders:
            return read_stream(found["files"][name], name, depth_unit)
        try:
            return standardise(name, pixels_of(found[name]), depth_unit)
        except InputError as error:
            raise InputError(f"{sources[name]}: {error}") from None

    faults, when = [], None
    for when, found in paired(streams):
        if stop.is_set():
            break
        try:
            frames = {name: read(name, found) for name in sources}
        except InputError as error:
            if not go_on:
                raise
            faults.append(str(error))
        else:
            yield when, frames
    if when is None:
        raise InputError(
            f"No frames of {' and '.join(sources.values())} are close enough in time to pair. Check --fps."
        )
    if faults:
        raise InputError(f"{faults[0]} Frames that could not be read: {len(faults)}.")
