"""Pairing the frames of several streams by time."""

import math
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from statistics import median_low
from typing import Generic, TypeVar

from keras_fas.utils.errors import InputError

T = TypeVar("T")
MAX_SKEW = 0.05  # seconds between frames that still show one moment


class _Cursor(Generic[T]):
    """A stream's current frame and the next. After the last frame, the time is infinite."""

    def __init__(self, frames: Iterable[tuple[float, T]]) -> None:
        self._frames = iter(frames)
        self._fault: InputError | None = None
        self._ahead: deque[tuple[float, T]] = deque()
        self.steps: deque[float] = deque(maxlen=9)
        self._fill()

    def _fill(self) -> None:
        try:
            while len(self._ahead) < 2 and (frame := next(self._frames, None)):
                self._ahead.append(frame)
        except InputError as fault:  # it waits until the frames before it are used
            self._fault = fault
        if self._fault and not self._ahead:
            raise self._fault
        if len(self._ahead) == 2 and self.time(1) > self.time():
            self.steps.append(self.time(1) - self.time())

    def time(self, ahead: int = 0) -> float:
        return self._ahead[ahead][0] if ahead < len(self._ahead) else math.inf

    @property
    def frame(self) -> T:
        return self._ahead[0][1]

    def advance(self) -> None:
        self._ahead.popleft()
        self._fill()


def paired(streams: Mapping[str, Iterable[tuple[float, T]]]) -> Iterator[tuple[float, dict[str, T]]]:
    """Frames that are each other's nearest in time, while all streams last. None is used twice.

    They are at most `MAX_SKEW` apart, and less than the fastest stream's usual step, so that a dropped frame's
    neighbour does not stand in for it.
    """
    cursors = {name: _Cursor(frames) for name, frames in streams.items()}
    every = list(cursors.values())
    while (latest := max(cursor.time() for cursor in every)) < math.inf:
        earliest = min(every, key=_Cursor.time)
        step = min((median_low(cursor.steps) for cursor in every if cursor.steps), default=math.inf)
        if behind := next((one for one in every if abs(one.time(1) - latest) < latest - one.time() - 1e-6), None):
            behind.advance()
        elif latest - earliest.time() > min(MAX_SKEW, 0.75 * step) + 1e-6:
            earliest.advance()
        else:
            yield latest, {name: cursor.frame for name, cursor in cursors.items()}
            for cursor in every:
                cursor.advance()
