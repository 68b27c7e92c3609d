"""The recipe of the shipped models."""

from pathlib import Path
from typing import Any

from keras_fas.errors import choose
from keras_fas.files import write_bytes
from keras_fas.inference.loading import RUN_MODEL
from keras_fas.inference.spec import read_model_file, with_spec
from keras_fas.simulation.dataset import Simulation
from keras_fas.training import train
from kfas_export.exporting import export

PLANS: dict[str, dict[str, Any]] = {
    "stereo": {
        "subjects": 4000,
        "size": 192,
        "arch": "slnet-mobile",
        "settings": {"epochs": 22, "jitter_copies": 1},
    },
    "multimodal": {
        "subjects": 2800,
        "size": 160,
        "arch": "msfa-mobile",
        "settings": {"epochs": 24, "max_apcer": 0.001},
    },
}


def pretrain(kind: str, out: Path, portraits: Path | None, heads: Path | None, **settings: Any) -> list[Path]:
    """Simulate, train and export, skipping what is done. Returns the `.keras` and `.tflite` files."""
    plan = choose("kind of camera", kind, PLANS)
    data, run = out / f"{kind}-data", out / f"{kind}-run"
    if not (data / "manifest.csv").exists():
        Simulation(
            kind, plan["subjects"], frames=1, seed=1, live_clips=12, held_out=(400, 0), size=(plan["size"],) * 2,
            portraits=portraits, heads=heads,
        ).write(data)  # fmt: skip
    train(data, out=run, arch=plan["arch"], resume=True, **plan["settings"] | settings)
    sources = [run / RUN_MODEL, export(run, run / "model.tflite", force=True).path]
    for source in sources:
        content, spec = read_model_file(source)
        assert spec is not None
        write_bytes(out / f"{kind}{source.suffix}", with_spec(content, spec.replace(rehearse=True), source.suffix))
    return [out / f"{kind}{source.suffix}" for source in sources]
