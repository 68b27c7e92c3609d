"""Loading the optional portraits and morphable head."""

from functools import lru_cache
from pathlib import Path

import cv2

from keras_fas.io.images import IMAGE_SUFFIXES, read_image
from keras_fas.simulation.people import Assets
from keras_fas.simulation.shapes import MorphableModel
from keras_fas.utils.errors import InputError

_SHARES = {"train": range(8), "dev": [8], "test": [9]}  # of every ten portraits


@lru_cache(maxsize=6)
def load_assets(portraits: Path | None, heads: Path | None, split: str) -> Assets:
    """Each split gets portraits of its own, so that no test subject wears a face seen in training."""
    pictures = []
    if portraits:
        files = sorted(path for path in portraits.glob("[!.]*") if path.suffix.lower() in IMAGE_SUFFIXES)
        if len(files) < 10:
            raise InputError(f"{portraits} holds {len(files)} images. Give a folder of at least 10 aligned portraits.")
        pictures = [
            cv2.resize(read_image(path, "rgb"), (256, 256), interpolation=cv2.INTER_AREA)
            for number, path in enumerate(files)
            if number % 10 in _SHARES[split]
        ]
    return Assets(pictures, MorphableModel(heads) if heads else None)
