"""Video files, with each frame's own time and bit depth."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np

from keras_fas.io.streams import MAX_PIXELS
from keras_fas.utils.errors import InputError
from keras_fas.utils.forking import PerThread
from keras_fas.utils.progress import say

if TYPE_CHECKING:
    from av import Packet, VideoFrame, VideoStream
    from av.container import InputContainer

VIDEO_SUFFIXES = (".mp4", ".avi", ".mov", ".mkv", ".flv", ".webm", ".m4v", ".mpg", ".mpeg", ".wmv", ".ts", ".nut")
_SHORTFALL = 0.5  # seconds by which a header may overstate the length without a word from us


@contextmanager
def _opened(path: str) -> Iterator[tuple["InputContainer", "VideoStream"]]:
    import av

    try:
        container = av.open(os.path.abspath(path), "r")  # a relative name with a colon would be read as a URL
    except av.FFmpegError as error:
        raise InputError(f"Cannot open {path} as video: {error.strerror}. Check that it exists and is whole.") from None
    with container:
        stream = next(iter(container.streams.video), None)
        if stream is None or not stream.cctx:
            raise InputError(f"{path} holds no video that can be decoded. Encode it again, for example as MP4.")
        if stream.cctx.width * stream.cctx.height > MAX_PIXELS:
            raise InputError(f"{path} has over {MAX_PIXELS:,} pixels. Shrink it first.")
        stream.cctx.thread_count = 1  # a decoder with threads of its own hangs a forked process
        yield container, stream


def _is_cut(path: str) -> bool:
    """FFmpeg may end a cut AVI or Matroska file as it ends a whole one, but both state how many bytes follow."""
    with open(path, "rb") as file:
        head = file.read(256)
    if head.startswith(b"RIFF"):
        return os.path.getsize(path) < int.from_bytes(head[4:8], "little") < 0xFFFFFFFF
    before, tag, rest = head.partition(b"\x18\x53\x80\x67")  # the segment
    if not before.startswith(b"\x1a\x45\xdf\xa3") or not rest:
        return False
    width = 9 - rest[0].bit_length()
    size = int.from_bytes(rest[:width]) & (unknown := (1 << 7 * width) - 1)
    return size != unknown and len(before + tag) + width + size > os.path.getsize(path)


def _stamp(container: "InputContainer", item: "Packet | VideoFrame") -> int | None:
    return item.dts if container.format.name == "avi" else item.pts  # AVI stores no time of showing


def _decoded(container: "InputContainer", stream: "VideoStream") -> Iterator["VideoFrame | None"]:
    """The frames in order, and None where one is damaged."""
    import av

    failure = av.FFmpegError  # looked up now: when Python exits, an unfinished reader outlives the module
    keyed = False  # a recording may start between key frames, with packets that cannot be decoded
    try:
        for packet in container.demux(stream):
            keyed |= packet.is_keyframe
            if packet.is_corrupt:
                yield None
            elif packet.size or packet.dts is None:  # an empty packet with a time is a dropped frame, not the end
                with suppress(*() if keyed else (av.InvalidDataError,)):
                    yield from (None if frame.is_corrupt else frame for frame in packet.decode())
    except failure:
        yield None


def timed_frames(path: str) -> Iterator[tuple[float, "VideoFrame"]]:
    """Each frame, with its seconds since the first. Where the file is damaged or cut short, it raises."""
    start, when, frame = None, 0.0, None
    with _opened(path) as (container, stream):
        step, unit = 1 / float(stream.guessed_rate or 30), float(stream.time_base or 0)
        stated = stream.duration * unit if stream.duration else (container.duration or 0) / 1e6
        for frame in _decoded(container, stream):
            if frame is None:
                break
            stamp = _stamp(container, frame)
            if start is None:
                start = stamp or 0
            elif stamp is not None and (stamp - start) * unit >= when:
                when = (stamp - start) * unit
            else:
                when += step
            yield when, frame
    if frame is None or _is_cut(path):
        raise InputError(f"{path} is damaged or cut short after {when:.2f} s. Replace it with a whole copy.")
    if stated > (start or 0) * unit + when + step + _SHORTFALL:
        say(f"The pictures in {path} end at {when:.2f} s, though it states {stated:.2f} s. Check that it is whole.")


def frame_times(path: str) -> list[float]:
    """The times of `timed_frames`, without decoding where the packets tell them."""
    import av

    with _opened(path) as (container, stream):
        try:
            packets = (one for one in container.demux(stream) if one.size and not one.is_discard)
            found = [(_stamp(container, one), one.is_keyframe, one.is_corrupt) for one in packets]
        except av.FFmpegError:
            found = []
        stamps = [stamp for stamp, _, corrupt in found if stamp is not None and not corrupt]
        unit = float(stream.time_base or 0)
    if found and len(stamps) == len(found) and found[0][1] and stamps[0] == min(stamps) and not _is_cut(path):
        return [(stamp - stamps[0]) * unit for stamp in sorted(stamps)]
    return [when for when, _ in timed_frames(path)]


def pixels_of(frame: "VideoFrame") -> np.ndarray:
    """Upright RGB, at 8 or 16 bits; deep grey keeps its own numbers."""
    bits, name = frame.format.components[0].bits, frame.format.name
    wanted = name if name.startswith("gray") and bits > 8 else "rgb48le" if bits >= 16 else "rgb24"
    return np.ascontiguousarray(np.rot90(frame.to_ndarray(format=wanted, threads=1), round(frame.rotation / 90)))


class _Player:
    """Reads a video's frames by number. It decodes forwards, because seeking is inexact in many codecs."""

    def __init__(self, path: str, modified: int) -> None:
        self.path = path
        self.current: tuple[int, VideoFrame] | None = None

    def frame(self, index: int) -> np.ndarray:
        current, self.current = self.current, None  # after an error, the next call starts again
        if current is None or index < current[0]:
            self.frames, current = enumerate(frame for _, frame in timed_frames(self.path)), None
        if current is None or index > current[0]:
            current = next((numbered for numbered in self.frames if numbered[0] == index), None)
        if current is None:
            raise InputError(f"{self.path} ends before its frame {index}. Replace it with a whole copy.")
        self.current = current
        return pixels_of(current[1])


_players = PerThread(lambda: lru_cache(maxsize=4)(_Player))


def read_frame(path: str, index: int) -> np.ndarray:
    return _players()(path, os.stat(path).st_mtime_ns if os.path.exists(path) else 0).frame(index)
