"""Error rates as Keras metrics. They take 1 for live and logits, and pool all attacks.

A score is accepted if it is finite and at least the threshold. A rate is NaN until its class has been seen.
"""

from typing import Any

import keras
from keras import ops

from keras_fas.layers.common import Tensor, register

__all__ = ["ACER", "APCER", "BPCER"]


class _ErrorRate(keras.metrics.Metric):
    classes: tuple[int, ...]  # whose rates are averaged: 0 for attacks, 1 for live

    def __init__(self, threshold: float = 0.0, name: str | None = None, dtype: str | None = None) -> None:
        super().__init__(name=name or type(self).__name__.lower(), dtype=dtype)
        self.threshold, self._direction = threshold, "down"  # Keras's callbacks read which way is better
        self.errors, self.counts = (self.add_variable((2,), "zeros", name=name) for name in ("errors", "counts"))

    def update_state(self, y_true: Tensor, y_pred: Tensor, sample_weight: Tensor = None) -> None:
        live, score = (ops.cast(ops.reshape(values, (-1,)), self.dtype) for values in (y_true, y_pred))
        accepted = ops.cast(ops.isfinite(score) & (score >= self.threshold), self.dtype)
        members = ops.stack([1 - live, live])
        if sample_weight is not None:
            members *= ops.cast(ops.reshape(sample_weight, (-1,)), self.dtype)
        self.errors.assign_add(ops.sum(members * ops.stack([accepted, 1 - accepted]), 1))
        self.counts.assign_add(ops.sum(members, 1))

    def result(self) -> Tensor:
        rates = ops.divide(self.errors, self.counts)
        return sum(rates[index] for index in self.classes) / len(self.classes)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"threshold": self.threshold}


@register
class APCER(_ErrorRate):
    """The share of attacks that are accepted at `threshold`: `apcer_pooled` of `kfas metrics`."""

    classes = (0,)


@register
class BPCER(_ErrorRate):
    """The share of live captures that are rejected at `threshold`."""

    classes = (1,)


@register
class ACER(_ErrorRate):
    """The mean of `APCER` and `BPCER` at `threshold`: `acer_pooled` of `kfas metrics`."""

    classes = (0, 1)
