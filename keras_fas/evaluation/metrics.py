"""Error rates as ISO/IEC 30107-3 and the papers define them. Every rate is a fraction, or None."""

from pathlib import Path
from typing import Any

import numpy as np

from keras_fas.evaluation.intervals import rate_interval
from keras_fas.evaluation.scores import Scores
from keras_fas.evaluation.thresholds import choose_threshold, equal_error
from keras_fas.utils.errors import InputError

Metrics = dict[str, Any]
FPR_TARGETS = {"1e-2": 1e-2, "1e-3": 1e-3, "1e-4": 1e-4}


def roc(scores: Scores) -> tuple[np.ndarray, np.ndarray]:
    """False and true positive rates at every threshold. No threshold accepts an undecided capture."""
    cuts: np.ndarray = np.r_[np.inf, np.unique(scores.score[np.isfinite(scores.score)])[::-1]]
    attack, live = np.sort(scores.score[~scores.live]), np.sort(scores.score[scores.live])
    fpr, tpr = ((len(side) - np.searchsorted(side, cuts)) / len(side) for side in (attack, live))
    return fpr, tpr


def _mean(first: Any, second: Any) -> Any:
    return None if first is None or second is None else np.mean([first, second], 0).tolist()


def _rate(errors: np.ndarray) -> float | None:
    return float(errors.mean()) if len(errors) else None


def error_rates(scores: Scores, threshold: float | None) -> Metrics:
    """The rates that depend on a threshold, with their intervals. All None without one."""
    species, clusters = scores.species(), scores.clusters()
    wrong = np.zeros(0) if threshold is None else (scores.score >= threshold) != scores.live

    def measure(rows: np.ndarray) -> tuple[float | None, list[float] | None]:
        return (None, None) if threshold is None else (_rate(wrong[rows]), rate_interval(wrong[rows], clusters[rows]))

    by_attack = {name: measure(rows) for name, rows in species.items()}
    known = [pair for pair in by_attack.values() if pair[0] is not None]
    worst = (max(r or 0 for r, _ in known), np.max([i or [] for _, i in known], 0).tolist()) if known else (None, None)
    pooled, rejected = measure(~scores.live), measure(scores.live)
    rates, intervals = (
        {
            "apcer": worst[part],
            "apcer_by_attack": {name: pair[part] for name, pair in by_attack.items()},
            "apcer_pooled": pooled[part],
            "bpcer": rejected[part],
            "acer": _mean(worst[part], rejected[part]),
            "acer_pooled": _mean(pooled[part], rejected[part]),
        }
        for part in (0, 1)
    )
    undecided = ~np.isfinite(scores.score)
    counts = {
        "live": int(scores.live.sum()),
        "attack": int((~scores.live).sum()),
        "by_attack": {name: len(rows) for name, rows in species.items()},
        "undecided": int(undecided.sum()),
        "undecided_live": int((undecided & scores.live).sum()),
        "undecided_attack": int((undecided & ~scores.live).sum()),
        "subjects": len(np.unique(scores.subject.codes[scores.subject.named])),
    }
    return {"threshold": threshold, **rates, "counts": counts, "intervals": intervals}


def ranking(scores: Scores) -> Metrics:
    """The measures that need no threshold. TPR@FPR is the best TPR whose FPR is at most the target."""
    live, attack = scores.score[scores.live], scores.score[~scores.live]
    unresolved = [name for name, target in FPR_TARGETS.items() if len(attack) * target < 1]
    if not len(live) or not len(attack):
        return {
            "eer": None,
            "auc": None,
            "tpr_at_fpr": dict.fromkeys(FPR_TARGETS),
            "unresolved_fpr": unresolved,
        }
    fpr, tpr = roc(scores)
    return {
        "eer": equal_error(live=live, attack=attack)[1],
        "auc": float(np.trapezoid(np.r_[tpr, 1], np.r_[fpr, 1])),
        "tpr_at_fpr": {name: float(tpr[fpr <= target].max()) for name, target in FPR_TARGETS.items()},
        "unresolved_fpr": unresolved,
    }


def measure(scores: Scores, threshold: float | None) -> Metrics:
    """Everything, by frame, and under `by_clip` the error rates by clip."""
    clips = scores.by_clip()
    return error_rates(scores, threshold) | ranking(scores) | {"by_clip": clips and error_rates(clips, threshold)}


def measure_file(
    path: Path, threshold: float | None, dev: Path | None, max_apcer: float, live_label: str | None = None
) -> Metrics:
    """Measure a score file at a given threshold, or at one chosen from `dev`. It never chooses its own."""
    if threshold is not None and (dev or not np.isfinite(threshold)):
        raise InputError("Give a finite --threshold, or --dev, but not both.")
    if dev:
        dev_scores = Scores.read(dev, live_label)
        try:
            threshold = choose_threshold(dev_scores, None if max_apcer >= 1 else max_apcer)
        except InputError as error:
            raise InputError(f"{dev}: {error}") from None
    return measure(Scores.read(path, live_label), threshold)


def percent(rate: float | None) -> str:
    return "n/a" if rate is None else f"{100 * rate:.2f}%"


def headline(metrics: Metrics) -> str:
    return ", ".join(f"{name.upper()} {percent(metrics[name])}" for name in ("apcer", "bpcer", "acer"))
