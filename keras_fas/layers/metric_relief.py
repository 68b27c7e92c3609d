"""From millimetres to relief."""

import keras
from keras import ops

from keras_fas.layers.common import Shape, Tensor, register


@register
class MetricRelief(keras.Layer):
    """Turns a depth crop in millimetres, 0 for a hole, into three maps that do not depend on distance.

    They are the height above the face's level, clipped at ±50 mm and at ±200 mm, and a mask of valid pixels.
    The level is the median of the middle half of the crop, approached by reweighted means, because a
    true median would split the exported graph.
    """

    keep_float = True  # int8 over 4 m would have steps of 16 mm

    def call(self, inputs: Tensor) -> Tensor:
        valid = ops.clip(inputs, 0, 1)
        down, across = inputs.shape[1] // 4, inputs.shape[2] // 4
        depth = inputs[:, down : inputs.shape[1] - down, across : inputs.shape[2] - across]
        weights = known = ops.clip(depth, 0, 1)
        for _ in range(5):
            total = ops.mean(weights, (1, 2), keepdims=True) + 1e-9
            level = ops.mean(weights * depth, (1, 2), keepdims=True) / total
            weights = known / (ops.abs(depth - level) + 10)
        height = (level - inputs) * valid
        return ops.concatenate([ops.clip(height * (1 / 50), -1, 1), ops.clip(height * (1 / 200), -1, 1), valid], -1)

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return (*input_shape[:3], 3)
