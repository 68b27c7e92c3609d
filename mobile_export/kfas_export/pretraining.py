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


@dataclass(frozen=True)
class Plan:
    """`polishing` is a second, short training on other subjects, which starts from the first.

    `fitting` has yet others for the int8 ranges and the threshold; without it, export uses the training data.
    """

    arch: str
    training: tuple[Simulation, dict[str, Any]]
    polishing: tuple[Simulation, dict[str, Any]] | None = None
    fitting: Simulation | None = None


TEST_SEED = 2  # of the subjects on which the model card is measured; no plan may use it
_HARD = ("hollow", "hollow", "replay", "outline", "wrapped", "mismatch")  # these get further clips
_HARDEST = ("replay", "replay", "replay", "outline", "hollow", "mismatch", "mismatch")
_STEREO = Simulation(
    "stereo", 13_600, 1, 1, (*ALL_SPECIES["stereo"], *_HARD), live_clips=12, held_out=(600, 0), size=(192, 192)
)
PLANS = {
    "stereo": Plan(
        "slnet-mobile",
        training=(
            _STEREO,
            {
                "epochs": 38,
                "batch_size": 1024,
                "weight_decay": 0.05,
                "jitter_copies": 1,
                "mismatch": 0.02,
                "warp": 0.6,
                "focus": 1,
            },
        ),
        polishing=(
            replace(_STEREO, subjects=2700, seed=4, species=(*ALL_SPECIES["stereo"], *_HARDEST), held_out=(300, 0)),
            {
                "epochs": 12,
                "batch_size": 256,
                "learning_rate": 2e-4,
                "jitter_copies": 1,
                "mismatch": 0.02,
                "flatten": 0,
                "warp": 0.3,
                "focus": 0.8,
            },
        ),
        fitting=replace(_STEREO, subjects=2100, seed=3, live_clips=3, held_out=(2000, 0)),
    ),
    "multimodal": Plan(
        "msfa-mobile",
        training=(
            Simulation("multimodal", 2800, 1, 1, live_clips=12, held_out=(400, 0), size=(160, 160)),
            {"epochs": 14, "max_apcer": 0.001},
        ),
    ),
}


def pretrain(kind: str, out: Path, portraits: Path | None, heads: Path | None, **settings: Any) -> list[Path]:
    """Simulate, train and export, skipping what is done. Returns the `.keras` and `.tflite` files."""
    plan = choose("kind of camera", kind, PLANS)

    def simulated(simulation: Simulation, name: str) -> Path:
        if not (out / name / "manifest.csv").exists():
            replace(simulation, portraits=portraits, heads=heads).write(out / name)
        return out / name

    def trained(stage: tuple[Simulation, dict[str, Any]], name: str, **start: Any) -> Path:
        run, data = out / f"{name}-run", f"{name}-data"
        if (out / data).exists() or not (run / METRICS).exists():  # a finished run may come alone, from another machine
            train(simulated(stage[0], data), out=run, resume=True, **start, **stage[1] | settings)
        return run

    run = trained(plan.training, kind, arch=plan.arch)
    start_keras()
    import keras

    if keras.backend.backend() != "tensorflow":
        say(f"{run} is trained. To finish, repeat the command with KERAS_BACKEND=tensorflow, on any machine.")
        return []
    if plan.polishing:
        run = trained(plan.polishing, f"{kind}-polishing", init=run)
    data = simulated(plan.fitting, f"{kind}-fitting") if plan.fitting else simulated(plan.training[0], f"{kind}-data")
    return _shipped(run, data, out / kind)


def _shipped(run: Path, data: Path, stem: Path) -> list[Path]:
    from kfas_export.exporting import export

    exported, files = export(run, run / "model.tflite", data=data, force=True), []
    for source in (run / RUN_MODEL, exported.path):
        content, spec = read_model_file(source)
        assert spec is not None and exported.file_rates is not None
        spec = spec.replace(rehearse=True, threshold=exported.file_rates["threshold"])  # one threshold for both
        files.append(stem.with_suffix(source.suffix))
        write_bytes(files[-1], with_spec(content, spec, source.suffix))
    return files
