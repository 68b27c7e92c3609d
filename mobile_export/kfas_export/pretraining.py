"""The recipe of the shipped models."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from keras_fas.backend import start_keras
from keras_fas.errors import choose
from keras_fas.files import write_bytes
from keras_fas.inference.loading import RUN_MODEL
from keras_fas.inference.spec import read_model_file, with_spec
from keras_fas.progress import say
from keras_fas.simulation.dataset import Simulation
from keras_fas.simulation.instruments import ALL_SPECIES
from keras_fas.training import train
from keras_fas.training.folder import METRICS
from kfas_export.exporting import export


@dataclass(frozen=True)
class Plan:
    """`fitting` has other subjects for the int8 ranges and the threshold, so that export needs no training data."""

    arch: str
    settings: dict[str, Any]
    training: Simulation
    fitting: Simulation | None = None


TEST_SEED = 2  # of the subjects on which the model card is measured; no plan may use it
_HARD = ("hollow", "hollow", "replay", "outline", "wrapped", "mismatch")  # these get further clips
_STEREO = Simulation(
    "stereo", 13_600, 1, 1, (*ALL_SPECIES["stereo"], *_HARD), live_clips=12, held_out=(600, 0), size=(192, 192)
)
PLANS = {
    "stereo": Plan(
        "slnet-mobile",
        {
            "epochs": 38,
            "jitter_copies": 1,
            "weight_decay": 0.05,
            "batch_size": 1024,
            "mismatch": 0.02,
            "warp": 0.6,
            "max_apcer": 0.007,  # so that 1% holds on other subjects too
        },
        _STEREO,
        replace(_STEREO, subjects=2100, seed=3, live_clips=3, held_out=(2000, 0)),
    ),
    "multimodal": Plan(
        "msfa-mobile",
        {"epochs": 14, "max_apcer": 0.001},
        Simulation("multimodal", 2800, 1, 1, live_clips=12, held_out=(400, 0), size=(160, 160)),
    ),
}


def pretrain(kind: str, out: Path, portraits: Path | None, heads: Path | None, **settings: Any) -> list[Path]:
    """Simulate, train and export, skipping what is done. Returns the `.keras` and `.tflite` files."""
    plan = choose("kind of camera", kind, PLANS)
    data, run = out / f"{kind}-data", out / f"{kind}-run"

    def simulated(simulation: Simulation, folder: Path) -> Path:
        if not (folder / "manifest.csv").exists():
            replace(simulation, portraits=portraits, heads=heads).write(folder)
        return folder

    if data.exists() or not (run / METRICS).exists() or not plan.fitting:  # else the run came from another machine
        train(simulated(plan.training, data), out=run, arch=plan.arch, resume=True, **plan.settings | settings)
    start_keras()
    import keras

    if keras.backend.backend() != "tensorflow":
        say(f"{run} is trained. To export it, repeat the command with KERAS_BACKEND=tensorflow, on any machine.")
        return []
    return _shipped(run, simulated(plan.fitting, out / f"{kind}-fitting") if plan.fitting else data, out / kind)


def _shipped(run: Path, data: Path, stem: Path) -> list[Path]:
    exported, files = export(run, run / "model.tflite", data=data, force=True), []
    for source in (run / RUN_MODEL, exported.path):
        content, spec = read_model_file(source)
        assert spec is not None and exported.file_rates is not None
        spec = spec.replace(rehearse=True, threshold=exported.file_rates["threshold"])  # one threshold for both
        files.append(stem.with_suffix(source.suffix))
        write_bytes(files[-1], with_spec(content, spec, source.suffix))
    return files
