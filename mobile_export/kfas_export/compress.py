"""Quantization-aware fine-tuning and magnitude pruning, on the Model Optimization Toolkit's tensor-level parts."""

import os
from collections.abc import Callable
from typing import Any
from unittest import mock

import keras
import numpy as np
import tensorflow as tf

from keras_fas.datasets.crops import CropSet
from keras_fas.inference.keras_file import call_by_name
from keras_fas.layers import InvertedResidual, SpatialAttention
from keras_fas.layers.common import every_layer
from keras_fas.training.callbacks import Progress
from keras_fas.training.learner import Learner, LearnerFeed
from keras_fas.training.recipe import Recipe
from keras_fas.utils.quiet import quiet
from kfas_export.convert import intercepted, stays_float

_SMALLEST_PRUNED = 256  # weights in a kernel; below this, pruning costs accuracy and saves nothing


def _toolkit() -> Any:
    """Importing it sets TF_USE_LEGACY_KERAS, which must not outlive the import."""
    with mock.patch.dict(os.environ), quiet():
        import tensorflow_model_optimization

    return tensorflow_model_optimization


def _quantized_layers(model: keras.Model) -> list[keras.Layer]:
    kept = {id(inner) for layer in every_layer(model) if stays_float(layer) for inner in every_layer(layer)}
    return [layer for layer in every_layer(model) if id(layer) not in kept]


def _kernels(model: keras.Model) -> list[keras.Variable]:
    convolutions = keras.layers.Conv2D | keras.layers.DepthwiseConv2D
    return [layer.kernel for layer in _quantized_layers(model) if isinstance(layer, convolutions)]


class FakeQuantized:
    """A model's forward pass with int8 rounding of its kernels, by channel, and of its activations."""

    def __init__(self, model: keras.Model) -> None:
        quantizers = _toolkit().quantization.keras.quantizers
        self.model, self.kernels = model, _kernels(model)
        self.round_kernel = quantizers.LastValueQuantizer(8, per_axis=True, symmetric=True, narrow_range=True)
        self.round_activation = quantizers.LastValueQuantizer(8, per_axis=False, symmetric=False, narrow_range=False)
        rounded = keras.layers.ReLU | InvertedResidual | SpatialAttention
        self.layers = [layer for layer in _quantized_layers(model) if isinstance(layer, rounded)]
        # A depthwise kernel has its channels on the third axis and 1 on the fourth.
        shapes: dict[int, list[int]] = {id(k): [k.shape[3] if k.shape[3] > 1 else k.shape[2]] for k in self.kernels} | {
            id(layer): [] for layer in self.layers
        }
        self.ranges = {
            key: {name: tf.Variable(tf.zeros(shape), trainable=False) for name in ("min_var", "max_var")}
            for key, shape in shapes.items()
        }

    def _kernel(self, kernel: keras.Variable) -> tf.Tensor:
        limits = self.ranges[id(kernel)]
        columns = tf.reshape(kernel.value, [-1, limits["min_var"].shape[0]])
        return tf.reshape(self.round_kernel(columns, True, limits), kernel.shape)

    def _activation(self, layer: keras.Layer, call: Callable[..., Any], *args: Any, **kwargs: Any) -> tf.Tensor:
        return self.round_activation(call(*args, **kwargs), True, self.ranges[id(layer)])

    def __call__(self, crops: dict[str, tf.Tensor]) -> tf.Tensor:
        rounded = [(kernel, self._kernel(kernel)) for kernel in self.kernels]
        with keras.StatelessScope(rounded), intercepted(self.layers, self._activation):
            return call_by_name(self.model, crops)


class Pruner(keras.callbacks.Callback):
    """Zeroes the smallest weights of each large kernel, reaching `sparsity` after two thirds of the steps."""

    def __init__(self, model: keras.Model, sparsity: float, steps: int) -> None:
        super().__init__()
        self.kernels = [kernel for kernel in _kernels(model) if np.prod(kernel.shape) >= _SMALLEST_PRUNED]
        self.schedule = _toolkit().sparsity.keras.PolynomialDecay(0.0, sparsity, 0, max(2 * steps // 3, 1), frequency=1)

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        sparsity = float(self.schedule(tf.constant(batch + 1, tf.int64))[1])
        for kernel in self.kernels:
            weights = kernel.numpy()
            kernel.assign(weights * (np.abs(weights) > np.quantile(np.abs(weights), sparsity)))


def compress(model: keras.Model, train: CropSet, recipe: Recipe, qat: bool, sparsity: float, steps: int) -> None:
    """Fine-tune `model` in place for `steps` batches, with the recipe's augmentation and fixed statistics."""
    rate = min(recipe.learning_rate / 10, 6e-4 if sparsity else 1e-4)
    recipe = recipe.changed(
        {
            "epochs": 1,
            "optimizer": "adam",
            "schedule": "cosine",
            "learning_rate": rate,
            "freeze_statistics": True,
            "species_loss": 0,
            "hard_mining": False,
        }
    )
    feed = LearnerFeed(train, recipe, length=steps * min(recipe.batch_size, len(train.usable)))
    (learner := Learner(model, recipe, FakeQuantized(model) if qat else None)).prepare(feed)
    callbacks = [Progress(feed, "Fine-tuning"), *([Pruner(model, sparsity, steps)] if sparsity else [])]
    learner.fit(feed, callbacks=callbacks, shuffle=False, verbose=0)
