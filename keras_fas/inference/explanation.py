"""What a Keras model sees on the way to its score."""

import keras
import numpy as np

from keras_fas.faces.cropping import Crops
from keras_fas.layers import RSBlock
from keras_fas.layers.common import Tensor, chain
from keras_fas.layers.pair import PairLayer


def _array(maps: Tensor) -> np.ndarray:
    return keras.ops.convert_to_numpy(keras.ops.cast(maps, "float32"))


def inner_maps(model: keras.Model, batch: Crops) -> np.ndarray | None:
    """One map a capture, from 0 to 1: the strength of disparity, or else the first RS block's attention."""
    inputs = [batch[tensor.name] for tensor in model.inputs]
    for layer in model.layers:
        if isinstance(layer, PairLayer):
            maps = _array(keras.Model(model.inputs, layer.output)(inputs))
            return layer.strength(maps)
    for layer in model.layers:
        if isinstance(layer, RSBlock):
            features = chain(layer.units, keras.Model(model.inputs, layer.input)(inputs))
            return _array(layer.attention.attention(features))[..., 0]
    return None
