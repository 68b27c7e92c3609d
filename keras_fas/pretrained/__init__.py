"""The shipped files, which `kfas pretrain` makes, and beside each model the settings by which it is fine-tuned."""

from pathlib import Path
from typing import Any

NAMES = ("stereo", "multimodal")
FOLDER = Path(__file__).parent


def tuning(name: str) -> dict[str, Any]:
    import yaml

    return yaml.safe_load((FOLDER / f"{name}.yaml").read_bytes())
