"""Muon (Jordan et al., 2024) for convolutions. Keras's own applies only to dense layers."""

from typing import Any

import keras
from keras import ops

from keras_fas.layers.common import Tensor

_QUINTIC = (3.4445, -4.775, 2.0315)  # the paper's Newton-Schulz step, which drives all singular values towards 1
_ADAM_SIZE = 0.2  # the usual root mean square of Adam's update; matching it lets both share one learning rate


def orthogonalised(matrix: Tensor) -> Tensor:
    """About the nearest matrix whose singular values are all 1."""
    if matrix.shape[0] > matrix.shape[1]:
        return ops.transpose(orthogonalised(ops.transpose(matrix)))
    a, b, c = _QUINTIC
    matrix = matrix * ops.rsqrt(ops.sum(matrix * matrix) + 1e-14)
    for _ in range(5):
        gram = ops.matmul(matrix, ops.transpose(matrix))
        matrix = a * matrix + ops.matmul(b * gram + c * ops.matmul(gram, gram), matrix)
    return matrix


class ConvolutionMuon(keras.optimizers.Adam):
    """Orthogonalised Nesterov momentum for kernels with more than four filters, and Adam for all else."""

    def build(self, variables: list[Any]) -> None:
        if not self.built:
            super().build(variables)
            self.directions = {
                str(index): self.add_variable_from_reference(variable, "direction")
                for index, variable in enumerate(variables)
                if variable.ndim == 4 and variable.shape[-1] > 4
            }

    def update_step(self, gradient: Tensor, variable: Any, learning_rate: Tensor) -> None:
        if (direction := self.directions.get(str(self._get_variable_index(variable)))) is None:
            return super().update_step(gradient, variable, learning_rate)
        moved = self.beta_1 * direction + gradient
        self.assign(direction, moved)
        update = orthogonalised(ops.reshape(gradient + self.beta_1 * moved, (-1, variable.shape[-1])))
        step = learning_rate * _ADAM_SIZE * max(update.shape) ** 0.5
        self.assign_sub(variable, ops.reshape(update, variable.shape) * step)
