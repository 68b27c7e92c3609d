"""The face detector's two networks: one proposes faces over a frame, and one verifies each proposal."""

import keras
import numpy as np
from keras import layers, ops

from keras_fas.faces.pyramid import CANVAS, CROP
from keras_fas.layers.common import Tensor, register
from keras_fas.models.base import convolve

CELL = 8  # pixels to a cell of the proposal network's maps
USUAL_SIDE = 20  # of a face on the canvas; the network gives sizes as log ratios to it
CANDIDATES = 32
_VERIFIERS = {"picture": (24, 32, 40, 40), "depth": (12, 16, 16, 24)}  # channels


@register
class LogIntensity(keras.Layer):
    """The logarithm of a grey picture over its own mean, so that a face in shadow keeps its contrast."""

    keep_float = True

    def call(self, inputs: Tensor) -> Tensor:
        return ops.log(inputs * (1 / (ops.mean(inputs, (1, 2, 3), keepdims=True) + 1)) + 0.1)


@register
class DepthSlopes(keras.Layer):
    """Steps of depth across and down, relative to the distance and so in any unit, and the mask of valid pixels."""

    keep_float = True

    def call(self, inputs: Tensor) -> Tensor:
        here, slopes = inputs[:, :-1, :-1], []
        for there in (inputs[:, :-1, 1:], inputs[:, 1:, :-1]):
            step, nearer = there - here, ops.minimum(here, there)  # 0 at a hole
            slopes.append(step * ops.minimum(nearer, 2) / (ops.abs(step) + (0.01 * here + 1e-3)))
        return ops.concatenate([*slopes, ops.minimum(here, 1)], -1)


@register
class ContrastFilters(keras.layers.Conv2D):
    """Filters that ignore brightness, over their joint strength nearby: a faint face looks like a bold one."""

    keep_float = True

    def call(self, inputs: Tensor) -> Tensor:
        maps = self.convolution_op(inputs, self.kernel - ops.mean(self.kernel, (0, 1), keepdims=True))
        energy = ops.expand_dims(ops.mean(maps * maps, -1), 2)
        for _ in range(2):  # means over 3×3, down and then across: runtimes are slow at pooling one channel
            energy = ops.transpose(ops.average_pool(energy, (3, 1), 1, "same"), (0, 3, 2, 1))
        return maps * ops.transpose(ops.rsqrt(energy + 0.002), (0, 1, 3, 2))


def _contrast(picture: Tensor, size: int, strides: int) -> Tensor:
    return ContrastFilters(16, size, strides, "same", use_bias=False)(LogIntensity()(picture))


def proposal_network(kind: str) -> keras.Model:
    """For each cell: the logit of a face, its centre's offset in `USUAL_SIDE`s, and its log size. It takes any size."""
    image = keras.Input((None, None, 1), name="image")
    if kind == "depth":
        maps, wide, narrow, blocks = convolve(DepthSlopes()(image), 12, 6, 4), 20, 12, 1
    else:
        maps, wide, narrow, blocks = convolve(_contrast(image, 6, 4), 16), 32, 16, 2
    maps = convolve(maps, wide, 3, 2)
    for _ in range(blocks):
        maps = layers.Add()([maps, convolve(convolve(maps, narrow), wide)])
    maps = convolve(maps, narrow)
    return keras.Model(image, layers.Conv2D(4, 1, bias_initializer=keras.initializers.Constant([-4, 0, 0, 0]))(maps))


def verification_network(kind: str) -> keras.Model:
    """For a crop: the logit of a face; then, in sides of the proposal, its centre, log width and height, and points."""
    early, middle, late, last = _VERIFIERS[kind]
    crop = keras.Input((CROP, CROP, 1), name="crop")
    maps = convolve(DepthSlopes()(crop), 12, 4, 2) if kind == "depth" else _contrast(crop, 4, 2)
    for filters in (early, middle):
        maps = convolve(maps, filters, 3, 2)
        maps = layers.Add()([maps, convolve(maps, filters)])
    maps = convolve(layers.Reshape((1, 1, -1))(convolve(maps, late, 3, 2)), last, 1)
    return keras.Model(crop, layers.Dense(15, kernel_initializer="zeros")(layers.Flatten()(maps)))


def candidates(maps: Tensor) -> Tensor:
    """From the proposal network's maps of one canvas to its strongest peaks, as rows of logit, x, y and side."""
    logits, across = maps[..., :1], CANVAS // CELL
    peaks = logits - 1e4 * (ops.max_pool(logits, 3, 1, "same") - logits)
    scores, cells = ops.top_k(ops.reshape(peaks, (-1,)), CANDIDATES)
    found, cell = ops.take(ops.reshape(maps, (-1, 4)), cells, 0), ops.reshape(ops.cast(cells, "float32"), (-1, 1))
    corners = cell * np.array([CELL, 0], "f") + ops.floor(cell / across) * np.array([-CANVAS, CELL], "f")
    centres, sides = corners + USUAL_SIDE * found[:, 1:3] + CELL / 2, USUAL_SIDE * ops.exp(found[:, 3:])
    return ops.concatenate([ops.reshape(scores, (-1, 1)), centres, sides], 1)


def face(outputs: Tensor) -> Tensor:
    """From the verification network's outputs to the logit, the box (x, y, width, height) and five points (x, y).

    All are measured from the crop's centre, in sides of the proposal.
    """
    size = ops.exp(outputs[:, 3:5])
    return ops.concatenate([outputs[:, :1], outputs[:, 1:3] - size / 2, size, outputs[:, 5:]], 1)
