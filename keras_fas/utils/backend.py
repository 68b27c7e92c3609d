"""Starting Keras, which only training, export and `.keras` files need."""

import os

from keras_fas.utils.errors import InputError
from keras_fas.utils.quiet import quiet


def start_keras(*backends: str) -> None:
    """`backends` are those that can do the job, the usual one first. With none, any will do."""
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")  # TensorFlow leaves it off on AMD, where it doubles the rate
    with quiet():
        import keras
    if backends and keras.backend.backend() not in backends:
        raise InputError(f"Keras is running on {keras.backend.backend()}. Set KERAS_BACKEND={backends[0]} for this.")
