"""From millimetres to relief."""

from typing import Any

import keras
from keras import ops

from keras_fas.layers.common import Shape, Tensor, full_precision, register
from keras_fas.layers.composite import Composite


@register
class MetricRelief(Composite, keras.Layer):
    """Turns a depth crop in millimetres, 0 for a hole, into three maps that do not depend on distance.

    They are the height above the face's level, clipped at ±50 mm and at ±200 mm, and a mask of valid pixels.
    The level is the median of the middle half of the crop, approached by reweighted means, because a
    true median would split the exported graph.

    It computes in at least float32, from uncast inputs, under any dtype policy.

    Args:
        **kwargs: `name`, `dtype` and `trainable`.

    Input shape:
        `(batch, height, width, 1)`.

    Output shape:
        `(batch, height, width, 3)`.

    Example:
        >>> depth = np.full((1, 8, 8, 1), 800, "uint16")
        >>> depth[0, 0, 0] = 700
        >>> keras.ops.convert_to_numpy(MetricRelief()(depth))[0, 0, 0].round(2).tolist()
        [1.0, 0.5, 1.0]
    """

    keep_float = True  # int8 over 4 m would have steps of 16 mm

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.autocast = False  # at 1 m, bfloat16 has steps of 4 mm

    def call(self, inputs: Tensor) -> Tensor:
        inputs = ops.cast(inputs, full_precision(self.compute_dtype))
        valid = ops.clip(inputs, 0, 1)
        _, rows, columns, _ = ops.shape(inputs)
        depth = inputs[:, rows // 4 : rows - rows // 4, columns // 4 : columns - columns // 4]
        weights = known = ops.clip(depth, 0, 1)
        for _ in range(5):
            total = ops.mean(weights, (1, 2), keepdims=True) + 1e-9
            level = ops.mean(weights * depth, (1, 2), keepdims=True) / total
            weights = known / (ops.abs(depth - level) + 10)
        height = (level - inputs) * valid
        maps = [ops.clip(height * (1 / 50), -1, 1), ops.clip(height * (1 / 200), -1, 1), valid]
        return ops.cast(ops.concatenate(maps, -1), self.compute_dtype)

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return (*input_shape[:3], 3)
