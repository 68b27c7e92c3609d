"""Verdicts on a stream of frames."""

import time
from collections import deque
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from keras_fas.faces.tracking import Tracker
from keras_fas.inference.verdict import Result, Verdict
from keras_fas.io.streams import reference_of
from keras_fas.utils.errors import Unusable

if TYPE_CHECKING:
    from keras_fas.inference.checker import LivenessChecker


class VideoChecker:
    """Says `live` only after a run of passing frames of one face, and only while frames keep passing.

    Any other frame, a gap in time or another track starts the run again, so a live person cannot lend
    a verdict to a photograph. Use one for each stream, from one thread.
    """

    def __init__(self, checker: "LivenessChecker") -> None:
        self._checker, self._rule = checker, checker.spec.video
        self._tracker = Tracker(checker.cropper)
        self._passed: deque[float] = deque(maxlen=self._rule.frames)
        self._last_time: float | None = None
        self._last_track: object = None

    def check(self, *, timestamp: float | None = None, track_id: object = None, **capture: Any) -> Result:
        """Take the arguments of `LivenessChecker.check`, the frame's time in seconds and your tracker's id.

        The score of a live result is the lowest in the window.
        """
        passed = self._passed
        self._passed = deque(maxlen=self._rule.frames)  # an exception, too, ends the run
        now = time.monotonic() if timestamp is None else timestamp
        if self._last_time is None or not 0 < now - self._last_time <= self._rule.max_gap:
            passed.clear()
            self._tracker.reset()
        self._last_time = now
        frames, boxes = self._checker.gather(**capture)
        try:
            box = self._tracker.follow(frames, boxes)
        except Unusable as reason:
            return self._checker.undecided(str(reason))
        result = self._checker.judge(frames, boxes | {reference_of(frames): box})
        if result.verdict is not Verdict.LIVE or result.score is None:
            return result
        if (track := (track_id, self._tracker.track)) != self._last_track:
            passed.clear()
        self._last_track, self._passed = track, passed
        passed.append(result.score)
        if len(passed) < self._rule.frames:
            return self._checker.undecided(f"waiting: {len(passed)} of {self._rule.frames} frames have passed", box)
        return replace(result, score=min(passed))
