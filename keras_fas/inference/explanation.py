"""What a Keras model sees on the way to its score."""

import keras
import numpy as np

from keras_fas.faces.cropping import Crops
from keras_fas.layers import DisparityLayer, RSBlock
from keras_fas.layers.common import chain


def inner_maps(model: keras.Model, batch: Crops) -> np.ndarray | None:
    """One map a capture, from 0 to 1: the strength of disparity, or else the first RS block's attention."""
    inputs = [batch[tensor.name] for tensor in model.inputs]
    for layer in model.layers:
        if isinstance(layer, DisparityLayer):
            maps = keras.ops.convert_to_numpy(keras.Model(model.inputs, layer.output)(inputs))
            return layer.strength(maps)
    for layer in model.layers:
        if isinstance(layer, RSBlock):
            features = chain(layer.units, keras.Model(model.inputs, layer.input)(inputs))
            return keras.ops.convert_to_numpy(layer.attention.attention(features))[..., 0]
    return None
