"""A user's module: layers of their own, and models that are quick to train."""

import keras

from keras_fas.layers import DisparityLayer, InvertedResidual, MetricRelief, RSBlock, ShallowShortcut, SpatialAttention


class Signed(DisparityLayer):
    def combine(self, left, right):
        return right - left


class Block(RSBlock):
    def call(self, inputs, training=None):
        return keras.ops.relu(super().call(inputs, training=training))


class Unit(InvertedResidual):
    pass


class Attention(SpatialAttention):
    def attention(self, inputs):
        return 1 - super().attention(inputs)


class Shortcut(ShallowShortcut):
    pass


def _model(inputs, maps):
    return keras.Model(inputs, keras.layers.Dense(1)(keras.layers.GlobalAveragePooling2D()(maps)))


def _views():
    inputs = [keras.Input((32, 32, 3), name=name) for name in ("left", "right")]
    return inputs, [keras.layers.Rescaling(1 / 16)(view) for view in inputs]


def every_subclass():
    inputs, views = _views()
    shallow = Attention()(Signed(4)(views))
    return _model(inputs, Shortcut()([shallow, Unit(8, 1, 2)(Block(8, 1, 1)(shallow))]))


def tiny():
    inputs, views = _views()
    maps = keras.layers.BatchNormalization(momentum=0.5)(DisparityLayer(4, "ad")(views))
    return _model(inputs, keras.layers.Dropout(0.1)(keras.layers.Conv2D(8, 3, 2, activation="relu")(maps)))


def tiny_depth():
    maps = MetricRelief()(depth := keras.Input((24, 24, 1), name="depth"))
    for filters in (8, 16, 16):
        maps = keras.layers.BatchNormalization(momentum=0.5)(keras.layers.Conv2D(filters, 3, 2)(maps))
        maps = keras.layers.ReLU()(maps)
    return _model([depth], maps)
