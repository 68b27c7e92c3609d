"""Starting Keras, which only training, export and `.keras` files need."""

import os

from keras_fas.errors import InputError
from keras_fas.quiet import quiet


def start_keras(needs_tensorflow: bool = False) -> None:
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")  # TensorFlow leaves it off on AMD, where it doubles the rate
    with quiet():
        import keras
    if needs_tensorflow and keras.backend.backend() != "tensorflow":
        raise InputError(f"Keras is running on {keras.backend.backend()}. Set KERAS_BACKEND=tensorflow for this.")
