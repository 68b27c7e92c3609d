"""Cameras, by number, device path or stream URL."""

import os
import re
import threading
import time
from collections import deque
from collections.abc import Generator, Mapping

import cv2
import numpy as np

from keras_fas.io.streams import Moment, standardise
from keras_fas.utils.errors import InputError
from keras_fas.utils.progress import say

OPENING, STALL = 10.0, 5.0  # seconds to wait for a camera's first frame, and for any other
RETRY = 1.0  # seconds for which a camera may answer that it has no frame, as many do while they warm up
BACKLOG = 256 << 20  # bytes of frames that may wait for a slow reader
_URL = re.compile(r"[a-z][a-z0-9+.-]+://", re.IGNORECASE)


def is_camera(source: str) -> bool:
    if os.path.isfile(source) or os.path.isdir(source):
        return False
    return source.isdecimal() or bool(_URL.match(source)) or (source.startswith("/dev/") and "/shm/" not in source)


def without_password(source: str) -> str:
    """A URL without what may be a password: before the host, in the query, or after a key in the path."""
    if not (scheme := _URL.match(source)):
        return source
    return scheme[0] + re.split(r"[?=]", source[scheme.end() :].rpartition("@")[2])[0]


class _Reader(threading.Thread):
    """Keeps the cameras' own queues empty, and is the only thread that a hanging driver can block."""

    def __init__(self, sources: Mapping[str, str], backlog: int, stop: threading.Event) -> None:
        super().__init__(daemon=True)
        self.sources, self.backlog, self.stop = sources, backlog, stop
        self.waiting: deque[Moment] = deque()
        self.changed = threading.Condition()
        self.asked, self.deadline = next(iter(sources)), time.monotonic() + OPENING
        self.started: float | None = None
        self.dropped, self.closed, self.ended = 0, False, False
        self.error: Exception | None = None

    def fault(self, cause: str = "") -> InputError:
        cause = cause or ("gives no frames" if self.started is None else "stopped giving frames")
        return InputError(
            f"The camera {without_password(self.sources[self.asked])} (--{self.asked.replace('_', '-')}) {cause}. "
            "Check that it is connected and not in use. Two cameras on one USB hub may lack bandwidth."
        )

    def run(self) -> None:
        cameras = {}
        try:
            for name, source in self.sources.items():
                self.asked, self.deadline = name, time.monotonic() + OPENING
                cameras[name] = cv2.VideoCapture(int(source) if source.isdecimal() else source)
                if not cameras[name].isOpened():
                    raise self.fault("cannot be opened")
            last = time.monotonic()
            while not self.closed and not self.stop.is_set():
                if self._take(cameras):
                    last = time.monotonic()
                elif time.monotonic() > last + RETRY:
                    raise self.fault()
                else:
                    time.sleep(0.02)
        except Exception as error:  # `next` raises it
            self.error = self.fault() if isinstance(error, cv2.error) else error
        finally:
            with self.changed:
                self.ended = True
                self.changed.notify()
            for camera in cameras.values():
                camera.release()

    def _take(self, cameras: Mapping[str, cv2.VideoCapture]) -> bool:
        """Every camera grabs before any decodes, which keeps their frames as close in time as they can be."""
        for name, camera in cameras.items():
            self.asked = name
            if not camera.grab():
                return False
        now, images = time.monotonic(), {}
        for name, camera in cameras.items():
            self.asked = name
            found, images[name] = camera.retrieve()
            if not found or images[name] is None:
                return False
        with self.changed:
            self.started, self.deadline = self.started or now, now + STALL
            self.waiting.append((now - self.started, images))
            while len(self.waiting) > max(self.backlog // sum(image.nbytes for image in images.values()), 1):
                self.waiting.popleft()
                self.dropped += 1
            self.changed.notify()
        return True

    def next(self) -> Moment | None:
        with self.changed:
            while not self.waiting and not self.ended and not self.stop.is_set():
                if time.monotonic() > self.deadline:
                    raise self.fault()
                self.changed.wait(0.1)
            if self.error and not self.waiting:
                raise self.error
            return self.waiting.popleft() if self.waiting else None


def _rgb(image: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(image, cv2.COLOR_BGR2RGB) if image.ndim == 3 and image.shape[2] >= 3 else image


def camera_moments(sources: Mapping[str, str], newest: bool, stop: threading.Event) -> Generator[Moment, None, None]:
    """The `newest` frames whenever asked, or else all in turn. Only `stop` ends it without an error."""
    if "depth" in sources:
        raise InputError(
            "OpenCV cannot read metric depth from a camera. Save frames with its SDK, and give --depth the folder."
        )
    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)  # its warnings quote URLs whole
    reader = _Reader(sources, 0 if newest else BACKLOG, stop)
    reader.start()
    try:
        for when, images in iter(reader.next, None):
            yield when, {name: standardise(name, _rgb(image)) for name, image in images.items()}
    finally:
        reader.closed = True
        reader.join(RETRY)
        if reader.dropped and not newest:
            say(f"{reader.dropped} frames were dropped, as they came faster than they could be stored.")
