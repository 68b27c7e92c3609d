"""The papers' layers and our input layers, in `keras.ops`."""

from keras_fas.layers.disparity import DisparityLayer
from keras_fas.layers.inverted_residual import InvertedResidual
from keras_fas.layers.lowest_score import LowestScore
from keras_fas.layers.matcher import Matcher
from keras_fas.layers.metric_relief import MetricRelief
from keras_fas.layers.parallax import ParallaxLayer
from keras_fas.layers.rs_block import RSBlock
from keras_fas.layers.shallow_shortcut import ShallowShortcut
from keras_fas.layers.spatial_attention import SpatialAttention
from keras_fas.layers.standardization import Standardization

__all__ = [
    "DisparityLayer",
    "InvertedResidual",
    "LowestScore",
    "Matcher",
    "MetricRelief",
    "ParallaxLayer",
    "RSBlock",
    "ShallowShortcut",
    "SpatialAttention",
    "Standardization",
]
