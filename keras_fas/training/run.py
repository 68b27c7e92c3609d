"""One training run, from data to a finished run folder."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from keras_fas import pretrained
from keras_fas.datasets.augment import Augment
from keras_fas.datasets.capture import Dataset
from keras_fas.datasets.crops import CropSet, prepare
from keras_fas.datasets.readers import open_dataset
from keras_fas.datasets.splits import require_both_classes
from keras_fas.evaluation.corpus import for_tuning, mixed_in, own_splits
from keras_fas.evaluation.metrics import Metrics
from keras_fas.inference.loading import RUN_MODEL, LoadedModel, load_model
from keras_fas.inference.spec import ModelSpec
from keras_fas.io.files import refuse_overwrite, write_json
from keras_fas.training.folder import SETTINGS, TENSORBOARD, RunFolder, RunSettings, fits
from keras_fas.training.recipe import Recipe, default_recipe, tuning_recipe
from keras_fas.utils.backend import start_keras
from keras_fas.utils.errors import InputError, choose
from keras_fas.utils.progress import say
from keras_fas.utils.quiet import quiet


def train(
    data: str | Path, *, out: str | Path, arch: str | Callable[..., Any] | None = None, init: str | Path | None = None,
    imports: Sequence[str] = (), resume: bool = False, force: bool = False, callbacks: Sequence[Any] = (),
    loss: Any = None, augment: Augment | None = None, tensorboard: bool = False, **settings: Any,
) -> Metrics:  # fmt: skip
    """Train a model into the run folder `out`, and return what its `metrics.json` holds.

    Args:
        data: A manifest or a data set's folder.
        arch: `slnet`, `msfa`, `slnet-mobile`, `msfa-mobile`, `module:function`, or a function that builds a model.
        init: A model to fine-tune, in place of `arch`.
        imports: Modules that hold your own layers, for `init`.
        resume: Continue the run in `out`, or start it if there is none.
        force: Replace the run in `out`.
        callbacks: Keras callbacks. Their logs have `val_loss`, `val_apcer`, `val_bpcer`, `val_acer` and `val_auc`.
        loss: A Keras loss of (1 for live, logit), in place of the cross-entropy.
        augment: A function from a batch of crops by name to another, applied after ours.
        tensorboard: Log for TensorBoard, in the run folder.
        settings: Keys of the recipe, such as `epochs=10` or `protocol="slnet-1"`.
    """
    folder = RunFolder(Path(out))
    stored = folder.settings() if resume else None
    if not stored:
        refuse_overwrite(folder.path, force, SETTINGS)
    init = init or (stored.init if stored else None)
    if stored and not arch and ":" in stored.arch and not init:
        raise InputError(f"{out} trains your own model. To import its code again, pass --arch {stored.arch}.")
    arch = arch or (stored.arch if stored and not init else None)
    if not arch and not init:
        raise InputError("Say what to train: --arch slnet, msfa, slnet-mobile or msfa-mobile, or --init MODEL.")
    if init and Path(init).resolve() in (folder.path.resolve(), (folder.path / RUN_MODEL).resolve()):
        raise InputError(f"{out} holds the model to start from. Choose another folder for the new run.")
    start_keras("tensorflow", "jax")
    with quiet():
        import keras

        from keras_fas.inference.keras_file import describe
        from keras_fas.training.architectures import ARCHITECTURES, build, find_builder
        from keras_fas.training.callbacks import DevScores
        from keras_fas.training.devices import find_devices
        from keras_fas.training.results import finish
        from keras_fas.training.stages import fit_stages

        devices = find_devices()
    start = load_model(init, imports, trainable=True) if init else None
    name = _architecture_name(arch, start, list(ARCHITECTURES))
    recipe = _resolve(name, start, stored, settings)
    dataset = open_dataset(data, recipe.read_options)
    asked = (recipe.max_apcer or None) if start and "max_apcer" in Recipe.keys_of(settings) else None
    run = RunSettings(
        data=dataset.path.resolve(), fingerprint=dataset.fingerprint(), arch=name, recipe=recipe,
        init=str(init if init in pretrained.NAMES else Path(init).resolve()) if init else None,
        asked_apcer=stored.asked_apcer if stored else asked,
    )  # fmt: skip
    if stored and (stored.arch != run.arch or not dataset.has_fingerprint(stored.fingerprint)):
        raise InputError(
            f"{out} was started as {stored.arch} on {stored.data}. This is another model, or other data, labels or "
            "splits. Start a new run."
        )
    checkpoint = folder.load_checkpoint() if stored else None

    def make_model() -> keras.Model:
        """A resumed run keeps the model that it stored, even if a name or a default now means another."""
        keras.utils.set_random_seed(recipe.seed)
        builder = None if init else find_builder(arch or name)
        model = build(builder, recipe.model, dataset) if builder else load_model(str(init), imports, True).keras_model
        _freeze(model, recipe, tuning_recipe(start.spec).freeze if start else None)
        if checkpoint and (folder.path / RUN_MODEL).exists() and not fits(model.variables, checkpoint.weights):
            return load_model(folder.path, [*imports, *([builder.__module__] if builder else [])]).keras_model
        return model

    judge = make_model()
    spec = _tuning_spec(start.spec, dataset) if start else _fresh_spec(describe(judge, name), recipe)
    spec = spec.replace(architecture=name, protocol=recipe.protocol, max_apcer=recipe.max_apcer)
    train_crops, dev, test = _crops(dataset, spec, recipe)
    spec = spec.trained(dataset, [train_crops.captures[index] for index in train_crops.usable])
    with folder.locked() if devices.is_chief else nullcontext():
        if devices.is_chief:
            if not stored:
                refuse_overwrite(folder.path, force, SETTINGS)
                folder.clear()
            write_json(folder.path / SETTINGS, run.model_dump(mode="json"))
            callbacks = [*callbacks, *([keras.callbacks.TensorBoard(folder.path / TENSORBOARD)] if tensorboard else [])]
        with devices.scope():
            model = make_model() if devices.replicas > 1 else judge
        # Made outside the scope: within it, `fit` would first average a batch over the replicas, which fails.
        learner, scores = devices.learner(model, recipe), DevScores(judge, spec, dev, devices)
        history = fit_stages(learner, train_crops, scores, folder, checkpoint, callbacks, loss, augment)
        return finish(judge, spec, dev, test, history, run, folder if devices.is_chief else None, start)


def _freeze(model: Any, recipe: Recipe, usual: Sequence[str] | None) -> None:
    """The recipe's layers and no others; or, if it names none, the `usual` ones as well as any that are frozen."""
    layers = {layer.name: layer for layer in model.layers if layer.weights}
    for name in recipe.freeze or ():
        choose("layer to freeze", name, layers)
    for name, layer in layers.items():
        if recipe.freeze is not None or name in (usual or ()):
            layer.trainable = recipe.freeze is not None and name not in recipe.freeze


def _architecture_name(arch: str | Callable[..., Any] | None, start: LoadedModel | None, ours: list[str]) -> str:
    name = arch if isinstance(arch, str) else arch and f"{arch.__module__}:{getattr(arch, '__name__', 'build')}"
    if start and name and start.spec.architecture in ours and name != start.spec.architecture:
        raise InputError(f"{start.path} is a {start.spec.architecture} model, not {name}. Leave out --arch.")
    return start.spec.architecture if start else str(name)


def _resolve(name: str, start: LoadedModel | None, stored: RunSettings | None, settings: Mapping[str, Any]) -> Recipe:
    if stored:
        recipe = stored.recipe.changed(settings)
        longer = recipe.epochs > stored.recipe.epochs and len(recipe.stages) == 1
        for key, was in stored.recipe:
            if getattr(recipe, key) != was and not (key == "epochs" and longer):
                raise InputError(f"The run was started with {key}={was}. Resume with that, or start a new run.")
        return recipe
    recipe = tuning_recipe(start.spec).changed({"freeze": None}) if start else default_recipe(name)
    if start:
        fixed = {"model", "margin", "registration"} & {key for key, value in settings.items() if value}
        if recipe.changed(settings).second_look != recipe.second_look:
            fixed.add("second_look")
        if fixed:
            raise InputError(f"--init keeps the model's own {' and '.join(sorted(fixed))}. Leave that setting out.")
    return recipe.changed(settings)


def _fresh_spec(spec: ModelSpec, recipe: Recipe) -> ModelSpec:
    if spec.kind == "stereo":
        spec = spec.replace(
            registration=recipe.registration or ("landmarks" if recipe.landmarks else spec.registration)
        )
        if recipe.second_look and spec.registration == "homography":
            spec = spec.with_second_look()
    elif recipe.drop_streams:
        spec = spec.replace(required=["depth"] if "depth" in spec.streams else spec.streams[:1])
    return spec.replace(margin=recipe.margin or spec.margin)


def _tuning_spec(spec: ModelSpec, dataset: Dataset) -> ModelSpec:
    spec = for_tuning(spec, dataset)
    if spec.split_by == "clip":
        say("There is one subject, so the data is split by clip. The error rates hold for that person only.")
    if spec.mix_simulated and all(capture.live for capture in dataset.captures):
        say("No attacks were recorded: simulated ones are mixed in, and the threshold will not be lowered.")
    return spec


def _crops(dataset: Dataset, spec: ModelSpec, recipe: Recipe) -> tuple[CropSet, ...]:
    """Train, dev and test."""
    splits, cropper, sets = own_splits(dataset, spec), spec.cropper(recipe.detector, recipe.landmarks), []
    learned = {name: getattr(splits, name) + mixed_in(spec, name) for name in ("train", "dev")}
    for name, captures in learned.items():
        require_both_classes(captures, f"The {name} split of {dataset.path}")
    for name, captures in learned.items():
        sets.append(crops := prepare(captures, cropper, 1 + recipe.jitter_copies * (name == "train")))
        own = [reason for reason, capture in zip(crops.reasons, captures, strict=True) if not capture.mixed_in]
        if skipped := [reason for reason in own if reason]:
            say(f"{len(skipped)} of {len(own)} {name} captures are unusable; the first: {skipped[0]}.")
        require_both_classes([captures[index] for index in crops.usable], f"The {name} split of {dataset.path}")
    return *sets, prepare(splits.test, cropper)
