"""The report's figures, as PNG bytes."""

import io
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.special import ndtri

from keras_fas.evaluation.metrics import roc
from keras_fas.evaluation.scores import Scores

_LIVE, _ATTACK = "#1b7f5c", "#c2412d"


def _axes(title: str, across: str, up: str) -> Axes:
    axes = Figure(figsize=(4.8, 3.4), dpi=110).add_axes((0.15, 0.15, 0.81, 0.75))
    axes.set(title=title, xlabel=across, ylabel=up)
    axes.grid(alpha=0.25)
    axes.spines[["top", "right"]].set_visible(False)
    return axes


def _png(axes: Axes) -> bytes:
    file = io.BytesIO()
    axes.figure.savefig(file, format="png", metadata={"Software": None})  # type: ignore[union-attr]
    return file.getvalue()


def roc_curves(curves: Mapping[str, Scores], title: str = "ROC") -> bytes:
    axes = _axes(title, "Attacks accepted (FPR)", "Live accepted (TPR)")
    for name, scores in curves.items():
        fpr, tpr = roc(scores)
        axes.step(np.maximum(fpr, 0.5 / np.count_nonzero(~scores.live)), tpr, where="post", label=name)
    axes.set(xscale="log", ylim=(0, 1.02))
    if len(curves) > 1:
        axes.legend(loc="lower right")
    return _png(axes)


def det_curve(scores: Scores) -> bytes:
    axes, (fpr, tpr) = _axes("DET", "Pooled APCER (%)", "BPCER (%)"), roc(scores)
    axes.plot(ndtri(np.clip(fpr, 1e-4, 0.9999)), ndtri(np.clip(1 - tpr, 1e-4, 0.9999)))
    ticks = np.array([0.01, 0.1, 1, 5, 20, 50])
    axes.set_xticks(ndtri(ticks / 100), [f"{tick:g}" for tick in ticks])
    axes.set_yticks(ndtri(ticks / 100), [f"{tick:g}" for tick in ticks])
    axes.set(xlim=(-3.9, 0.5), ylim=(-3.9, 0.5))
    return _png(axes)


def histograms(scores: Scores, threshold: float) -> bytes:
    axes, decided = _axes("Scores", "Score (higher is live)", "Captures"), np.isfinite(scores.score)
    edges = np.histogram_bin_edges(np.r_[scores.score[decided], threshold], 50)
    for name, rows, colour in (("attack", ~scores.live, _ATTACK), ("live", scores.live, _LIVE)):
        axes.stairs(
            np.histogram(scores.score[rows & decided], edges)[0],
            edges,
            fill=True,
            alpha=0.6,
            color=colour,
            label=name,
        )
    axes.axvline(threshold, color="black", linestyle="--", label="threshold")
    axes.legend()
    return _png(axes)


def lines(series: Mapping[str, Sequence[Any]], title: str, up: str) -> bytes:
    """Values by epoch."""
    axes = _axes(title, "Epoch", up)
    for name, values in series.items():
        axes.plot(range(1, len(values) + 1), values, marker=".", label=name)
    axes.xaxis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]
    axes.set_ylim(bottom=0)
    axes.legend()
    return _png(axes)
