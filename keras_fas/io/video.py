"""Video files, and pairing streams by time."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np

from keras_fas.utils.errors import InputError

VIDEO_SUFFIXES = (".mp4", ".avi", ".mov", ".mkv", ".flv", ".webm", ".m4v", ".mpg", ".wmv")


def open_video(source: str | int) -> cv2.VideoCapture:
    """A file, or a camera by its number."""
    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
    video = cv2.VideoCapture(source)
    if not video.isOpened():
        name = f"camera {source}" if isinstance(source, int) else source
        raise InputError(f"Cannot open {name} as video. Check that it exists, is whole and is not in use.")
    return video


@dataclass(frozen=True)
class Timing:
    frames: int
    rate: float

    @classmethod
    def of(cls, path: str) -> "Timing":
        video = open_video(path)
        timing = cls(int(video.get(cv2.CAP_PROP_FRAME_COUNT)), video.get(cv2.CAP_PROP_FPS))
        if timing.frames < 1 or not timing.rate > 0:
            raise InputError(f"{path} states no length or frame rate. Encode it again, for example as MP4.")
        return timing


def paired_frames(timings: list[Timing]) -> Iterator[tuple[float, list[int]]]:
    """For each frame of the slowest stream, while all last: its time and each stream's nearest frame."""
    slowest = min(timings, key=lambda timing: timing.rate)
    for index in range(slowest.frames):
        time = index / slowest.rate
        nearest = [int(time * timing.rate + 0.5) for timing in timings]
        if any(frame >= timing.frames for frame, timing in zip(nearest, timings, strict=True)):
            return
        yield time, nearest


class Player:
    """Reads a video's frames by number. It decodes forwards, because seeking is inexact in many codecs."""

    def __init__(self, path: str) -> None:
        self.path, self.video, self.position = path, open_video(path), 0

    def frame(self, index: int) -> np.ndarray:
        if index < self.position - 1:
            self.video, self.position = open_video(self.path), 0
        while self.position <= index and self.video.grab():
            self.position += 1
        found, image = self.video.retrieve() if self.position > index else (False, None)
        if not found or image is None:
            raise InputError(f"{self.path} ends before its frame {index}. Replace it with a whole copy.")
        return cv2.cvtColor(image, cv2.COLOR_BGR2RGB)


@lru_cache(maxsize=4)
def _player(path: str, modified: int) -> Player:
    return Player(path)


def read_frame(path: str, index: int) -> np.ndarray:
    return _player(path, os.stat(path).st_mtime_ns).frame(index)
