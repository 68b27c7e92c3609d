"""The papers' networks and ours. Each takes raw crops by name and gives one logit, `score`."""

from keras_fas.models.base import LivenessModel
from keras_fas.models.baselines import MLFAStyle, SLNetPixel, SLNetStacked
from keras_fas.models.msfa import MSFA
from keras_fas.models.msfa_mobile import MSFAMobile
from keras_fas.models.slnet import SLNet
from keras_fas.models.slnet_mobile import SLNetMobile

__all__ = ["MSFA", "LivenessModel", "MLFAStyle", "MSFAMobile", "SLNet", "SLNetMobile", "SLNetPixel", "SLNetStacked"]
