"""Verdicts on a stream of frames."""

import time
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from keras_fas.faces.boxes import Box
from keras_fas.inference.verdict import Result, Verdict

if TYPE_CHECKING:
    from keras_fas.inference.checker import LivenessChecker

_SAME_PLACE = 0.5  # share of each of two boxes inside the other, in frames that follow one another


class VideoChecker:
    """Says `live` only after a run of passing frames of one face, and only while frames keep passing.

    Faces are found in every frame, and followed by their boxes. Any other frame, a gap in time or a jump starts the
    run again, so a live person cannot lend a verdict to a photograph. Use one for each stream, from one thread.
    """

    def __init__(self, checker: "LivenessChecker") -> None:
        self._checker, self._rule = checker, checker.spec.video
        self._runs: dict[Box, list[float]] = {}  # the scores of each face that passed in the last frame
        self._last_time: float | None = None
        self._last_track: object = None

    def check(self, *, timestamp: float | None = None, track_id: object = None, **capture: Any) -> Result:
        """Take the arguments of `LivenessChecker.check`, the frame's time in seconds and your tracker's id.

        The score of a live result is the lowest in the window.
        """
        return self.judge_faces(capture, timestamp, False, track_id)[0]

    def check_faces(self, *, timestamp: float | None = None, **capture: Any) -> list[Result]:
        """As `LivenessChecker.check_faces`, with a run of its own for each face."""
        return [result for result in self.judge_faces(capture, timestamp, True) if result.box]

    def judge_faces(
        self, capture: dict[str, Any], timestamp: float | None, all_faces: bool, track_id: object = None
    ) -> list[Result]:
        runs, self._runs = self._runs, {}  # an exception, too, ends the runs
        now = time.monotonic() if timestamp is None else timestamp
        if (
            self._last_time is None
            or not 0 < now - self._last_time <= self._rule.max_gap
            or track_id != self._last_track
        ):
            runs = {}
        self._last_time, self._last_track = now, track_id
        return [
            self._follow(one, runs) for one in self._checker.judge_faces(*self._checker.gather(**capture), all_faces)
        ]

    def _follow(self, result: Result, runs: dict[Box, list[float]]) -> Result:
        """Takes the face's run out of `runs`, so that no other face continues it."""
        box, needed = result.box, self._rule.frames
        if result.verdict is not Verdict.LIVE or result.score is None or box is None:
            return result
        last = next((one for one in runs if min(one.share_inside(box), box.share_inside(one)) >= _SAME_PLACE), None)
        self._runs[box] = passed = [*(runs.pop(last) if last else ()), result.score][-needed:]
        if len(passed) < needed:
            return self._checker.undecided(f"waiting: {len(passed)} of {needed} frames have passed", box)
        return replace(result, score=min(passed))
