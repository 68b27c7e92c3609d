"""The two shipped models. `kfas pretrain` makes them."""

from pathlib import Path

NAMES = ("stereo", "multimodal")
FOLDER = Path(__file__).parent
