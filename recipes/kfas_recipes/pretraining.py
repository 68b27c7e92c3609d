"""The recipe of the shipped models."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from keras_fas.datasets.crops import prepare
from keras_fas.datasets.readers import open_dataset
from keras_fas.inference.loading import RUN_MODEL, load_model
from keras_fas.inference.spec import read_model_file, with_spec
from keras_fas.io.files import write_bytes
from keras_fas.simulation.dataset import Simulation
from keras_fas.simulation.instruments import ALL_SPECIES
from keras_fas.training import train
from keras_fas.training.folder import METRICS, RunFolder
from keras_fas.utils.backend import start_keras
from keras_fas.utils.errors import InputError, unknown
from keras_fas.utils.progress import say
from kfas_export.exporting import export


@dataclass(frozen=True)
class Stage:
    data: Simulation
    settings: dict[str, Any]


@dataclass(frozen=True)
class Plan:
    """`tuning` trains on from `training`, and a blend of their weights is shipped, which keeps what each learned.

    `fitting` has other subjects for the int8 ranges and the threshold, so that export needs no training data.
    `matching` trains a matcher on live and mismatched captures, and gives the model a veto fitted to their dev split.
    """

    arch: str
    training: Stage
    tuning: Stage | None = None
    fitting: Simulation | None = None
    matching: Stage | None = None


TEST_SEED = 2  # of the subjects on which the model card is measured; no plan may use it
_HARD = ("hollow", "hollow", "replay", "outline", "wrapped", "mismatch")  # these get further clips
_HARDEST = ("hollow", "outline", "replay", "replay", "mismatch", "mismatch")
_STEREO = Simulation(
    "stereo", 13_600, 1, 1, (*ALL_SPECIES["stereo"], *_HARD), live_clips=12, held_out=(600, 0), size=(192, 192)
)
_BOTH = {"jitter_copies": 1, "mismatch": 0.02, "max_apcer": 0.007}  # 0.7%, so that 1% holds on other subjects too
PLANS = {
    "stereo": Plan(
        "slnet-mobile",
        Stage(_STEREO, _BOTH | {"epochs": 38, "batch_size": 1024, "weight_decay": 0.05, "warp": 0.6}),
        Stage(  # painted faces look alike, so they teach what tells two people apart
            replace(
                _STEREO, subjects=8000, seed=4, species=(*ALL_SPECIES["stereo"], *_HARDEST), live_clips=10,
                held_out=(100, 0), half_plain=True,
            ),
            _BOTH | {"epochs": 11, "batch_size": 256, "learning_rate": 3e-4, "flatten": 0, "warp": 0.4},
        ),
        replace(_STEREO, subjects=2100, seed=3, live_clips=3, held_out=(2000, 0)),
        Stage(
            replace(
                _STEREO, subjects=18_400, seed=9, species=("live",) * 6, live_clips=0, held_out=(800, 0),
                half_plain=True, lineup=4, families=True,
            ),
            {
                "epochs": 18, "batch_size": 256, "optimizer": "muon", "learning_rate": 0.01, "jitter_copies": 0,
                "warp": 0.3, "unequal_colour": 0.2, "mismatch": 0.005, "second_look": True,
            },
        ),
    ),
    "multimodal": Plan(
        "msfa-mobile",
        Stage(
            Simulation("multimodal", 2800, 1, 1, live_clips=12, held_out=(400, 0), size=(160, 160)),
            {"epochs": 14, "max_apcer": 0.001},
        ),
    ),
}  # fmt: skip


def pretrain(kind: str, out: Path, portraits: Path | None, heads: Path | None, **settings: Any) -> list[Path]:
    """Simulate, train and export, skipping what is done. Returns the `.keras` and `.tflite` files."""
    if kind not in PLANS:
        raise unknown("shipped file", kind, ["detector", *PLANS])
    plan = PLANS[kind]

    def simulated(simulation: Simulation, name: str) -> Path:
        if not (out / name / "manifest.csv").exists():
            replace(simulation, portraits=portraits, heads=heads).write(out / name)
        return out / name

    def trained(stage: Stage, name: str, **start: Any) -> Path:
        run, data = out / f"{name}-run", f"{name}-data"
        if (out / data).exists() or not (run / METRICS).exists():  # a finished run may come alone, from another machine
            train(simulated(stage.data, data), out=run, resume=True, **start, **stage.settings | settings)
        return run

    model = (run := trained(plan.training, kind, arch=plan.arch)) / RUN_MODEL
    if plan.tuning:
        model = _blended(run, trained(plan.tuning, f"{kind}-tuning", init=run))

    def matcher() -> Any:
        from keras_fas.training.veto import with_matcher

        return with_matcher(load_model(model).keras_model)

    matching = plan.matching and trained(plan.matching, f"{kind}-veto", arch=matcher)
    start_keras()
    import keras

    if keras.backend.backend() != "tensorflow":
        say(f"{model} is trained. To export it, repeat the command with KERAS_BACKEND=tensorflow, on any machine.")
        return []
    if matching and plan.matching:
        model = _vetoing(model, matching, simulated(plan.matching.data, f"{kind}-veto-data"))
    data = simulated(plan.fitting, f"{kind}-fitting") if plan.fitting else simulated(plan.training.data, f"{kind}-data")
    return _shipped(model, data, out / kind)


def _blended(first: Path, second: Path) -> Path:
    """A model file with one part of the first run's model to three of the second's last epoch."""
    start = load_model(first)
    from keras_fas.inference.keras_file import save

    tuned = RunFolder(second).load_checkpoint()
    if not tuned:
        raise InputError(f"{second} has no checkpoint. Copy the whole folder, or delete it to train again.")
    for variable, value in zip(start.keras_model.variables, tuned.weights, strict=True):
        variable.assign((variable.numpy() + 3 * value) / 4)
    save(start.keras_model, start.spec, path := second / "blend.keras")
    return path


def _vetoing(model: Path, matching: Path, data: Path) -> Path:
    """The matcher compares colours itself, and better than the rule for close calls, so that penalty goes."""
    start = load_model(model)
    from keras_fas.inference.keras_file import save
    from keras_fas.training.veto import with_veto

    crops = prepare([one for one in open_dataset(data).captures if one.split == "dev"], start.cropper())
    vetoing, rule = with_veto(start.keras_model, load_model(matching).keras_model, crops), start.spec.second_look
    rule = rule and rule.model_copy(update={"colour_penalty": 0.0})
    spec = start.spec.replace(parameters=vetoing.count_params(), second_look=rule)
    save(vetoing, spec, path := model.with_name("veto.keras"))
    return path


def _shipped(model: Path, data: Path, stem: Path) -> list[Path]:
    exported, files = export(model, model.with_suffix(".tflite"), data=data, force=True), []
    for source in (model, exported.path):
        content, spec = read_model_file(source)
        assert spec is not None and exported.file_rates is not None
        spec = spec.replace(mix_simulated=True, threshold=exported.file_rates["threshold"])  # one for both files
        files.append(stem.with_suffix(source.suffix))
        write_bytes(files[-1], with_spec(content, spec, source.suffix))
    return files
