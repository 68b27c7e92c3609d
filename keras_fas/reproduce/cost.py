"""Counting a Keras model's multiply-adds, which the MSFA paper calls FLOPs."""

import math

import keras
import tensorflow as tf

from keras_fas.inference.keras_file import call_by_name


def multiply_adds(model: keras.Model) -> int:
    """Of the convolutions and dense layers, for one capture."""
    inputs = {tensor.name: tf.TensorSpec((1, *tensor.shape[1:])) for tensor in model.inputs}
    graph = tf.function(lambda crops: call_by_name(model, crops), autograph=False).get_concrete_function(inputs).graph
    weighted = (
        op for op in graph.get_operations() if op.type in ("Conv2D", "DepthwiseConv2dNative", "MatMul", "BatchMatMulV2")
    )
    return sum(math.prod(op.outputs[0].shape[:-1]) * math.prod(op.inputs[1].shape) for op in weighted)
