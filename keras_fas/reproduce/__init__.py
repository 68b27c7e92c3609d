"""Each paper's whole grid of experiments."""

from keras_fas.reproduce import msfa, slnet
from keras_fas.reproduce.grid import Grid

__all__ = ["PAPERS", "Grid"]

PAPERS = {"slnet": slnet.reproduce, "msfa": msfa.reproduce}
