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
        "subjects": 7200,
        "dev": 800,
        "size": 192,
        "arch": "slnet-mobile",
        "settings": {"epochs": 20, "jitter_copies": 1, "weight_decay": 0.05, "batch_size": 128, "mismatch": 0},
    },
    "multimodal": {
        "subjects": 2800,
        "dev": 400,
        "size": 160,
        "arch": "msfa-mobile",
        "settings": {"epochs": 14, "max_apcer": 0.001},
    },
}


def pretrain(kind: str, out: Path, portraits: Path | None, heads: Path | None, **settings: Any) -> list[Path]:
    """Simulate, train and export, skipping what is done. Returns the `.keras` and `.tflite` files."""
    plan = choose("kind of camera", kind, PLANS)
    data, run = out / f"{kind}-data", out / f"{kind}-run"
    if not (data / "manifest.csv").exists():
        Simulation(
            kind, plan["subjects"], frames=1, seed=1, live_clips=12, held_out=(plan["dev"], 0),
            size=(plan["size"],) * 2, portraits=portraits, heads=heads,
        ).write(data)  # fmt: skip
    train(data, out=run, arch=plan["arch"], resume=True, **plan["settings"] | settings)
    exported = export(run, run / "model.tflite", force=True)
    files = []
    for source in (run / RUN_MODEL, exported.path):
        content, spec = read_model_file(source)
        assert spec is not None and exported.file_rates is not None
        spec = spec.replace(rehearse=True, threshold=exported.file_rates["threshold"])  # one threshold for both
        files.append(out / f"{kind}{source.suffix}")
        write_bytes(files[-1], with_spec(content, spec, source.suffix))
    return files
