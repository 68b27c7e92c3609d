"""The answer for one capture."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Any, NoReturn

from keras_fas.faces.boxes import Box

_NOT_A_BOOL = 'A liveness result is neither true nor false. Write `result.verdict == "live"`.'


class Verdict(StrEnum):
    LIVE = "live"
    ATTACK = "attack"
    UNDECIDED = "undecided"

    def __bool__(self) -> NoReturn:
        raise TypeError(_NOT_A_BOOL)


@dataclass(frozen=True)
class Result:
    """`score` is a logit, higher for live, and None when undecided. `reason` is None when live."""

    verdict: Verdict
    score: float | None
    threshold: float
    reason: str | None = None
    box: Box | None = None

    def __bool__(self) -> NoReturn:
        raise TypeError(_NOT_A_BOOL)

    def to_dict(self) -> dict[str, Any]:
        box = self.box and [int(number) if number == int(number) else number for number in self.box]
        return {
            "verdict": self.verdict.value,
            "score": self.score,
            "threshold": self.threshold,
            "reason": self.reason,
            "box": box,
        }
