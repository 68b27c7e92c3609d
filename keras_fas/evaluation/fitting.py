"""The one policy by which training, calibration and export fit a model's threshold."""

import math
from dataclasses import dataclass

import numpy as np

from keras_fas.datasets.crops import CropSet
from keras_fas.evaluation.metrics import Metrics, error_rates
from keras_fas.evaluation.scores import Scores
from keras_fas.evaluation.scoring import score_crops
from keras_fas.evaluation.thresholds import bounding_threshold, choose_threshold, clips_needed
from keras_fas.inference.looks import Network
from keras_fas.inference.spec import ModelSpec
from keras_fas.utils.errors import InputError


@dataclass(frozen=True)
class Fit:
    """`spec` holds the threshold. `mixed_in` marks the dev scores that are not the user's. `note` is for the user."""

    spec: ModelSpec
    threshold: float
    scores: Scores
    mixed_in: np.ndarray
    note: str = ""

    @property
    def own(self) -> Scores:
        return self.scores.take(~self.mixed_in)

    @property
    def simulated_rates(self) -> Metrics | None:
        return error_rates(self.scores.take(self.mixed_in), self.threshold) if self.mixed_in.any() else None


def check_max_apcer(max_apcer: float | None) -> None:
    if max_apcer is not None and not 0 < max_apcer <= 1:
        raise InputError(f"--max-apcer {max_apcer} is no share above 0 and up to 1. Write 0.01 for 1%.")


def fit_threshold(network: Network, spec: ModelSpec, dev: CropSet, max_apcer: float | None = None) -> Fit:
    """The threshold by the spec's rule, which must hold without the optional streams too.

    A pretrained model's threshold was fitted on far more attacks than a user records. So it falls only if the user
    asks for `max_apcer`, and their own attacks bound the rate at the new threshold.
    """
    looks = [scores := score_crops(network, dev)]
    if set(spec.required) != set(spec.streams):
        looks.append(score_crops(network, dev, lambda batch: {n: c * (n in spec.required) for n, c in batch.items()}))
    rule, mixed_in = max_apcer or spec.max_apcer, np.array([capture.mixed_in for capture in dev.captures])
    fitted, note = max(choose_threshold(look, rule) for look in looks), ""
    floor = spec.floor
    if floor is not None and fitted < floor:
        clips = _attack_clips(scores.take(~mixed_in), np.max([look.score for look in looks], 0)[~mixed_in])
        bound = bounding_threshold(clips, max_apcer) if max_apcer else math.inf
        if bound < floor:
            floor = max(fitted, bound)
        else:
            note = _why_it_stays(floor, len(clips), max_apcer, rule or 0.01)
            rule = spec.max_apcer
    threshold = fitted if floor is None else max(fitted, floor)
    return Fit(
        spec.replace(threshold=threshold, min_threshold=floor, max_apcer=rule), threshold, scores, mixed_in, note
    )


def _attack_clips(own: Scores, values: np.ndarray) -> np.ndarray:
    """Each attack clip's highest score. Without clips, the frames of one subject and species are one."""
    rows = ~own.live & np.isfinite(values)
    keys = np.stack([own.clip.codes, own.subject.codes, own.attack.codes], 1)[rows]
    distinct, clip = np.unique(keys, axis=0, return_inverse=True)
    highest = np.full(len(distinct), -np.inf)
    np.maximum.at(highest, clip, values[rows])
    return highest


def _why_it_stays(floor: float, clips: int, asked: float | None, rate: float) -> str:
    lacking, stays = clips_needed(rate) - clips, f"The threshold stays at {floor:.3f}."
    if asked and lacking <= 0:
        return f"{stays} Too many of your attack clips score near it to bound APCER at {100 * rate:g}% any lower."
    more = f"{lacking} more attack clips in the dev data, which has {clips}" if lacking > 0 else "no more attack clips"
    return f"{stays} To lower it takes --max-apcer and, for an APCER of {100 * rate:g}%, {more}."
