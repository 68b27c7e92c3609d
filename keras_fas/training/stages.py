"""A recipe's stages, each one call of `fit`, from wherever the checkpoint stands."""

from collections.abc import Sequence
from typing import Any

import keras

from keras_fas.datasets.augment import Augment
from keras_fas.datasets.crops import CropSet
from keras_fas.training.callbacks import BestEpoch, DevScores, HardExampleMining, NewOrder, Progress, RunWriter
from keras_fas.training.folder import Checkpoint, RunFolder, assign
from keras_fas.training.learner import Learner, LearnerFeed
from keras_fas.utils.errors import InputError
from keras_fas.utils.progress import say


def fit_stages(
    learner: Learner, crops: CropSet, scores: DevScores, folder: RunFolder, checkpoint: Checkpoint | None,
    callbacks: Sequence[keras.callbacks.Callback] = (), loss: Any = None, augment: Augment | None = None,
) -> list[dict[str, Any]]:  # fmt: skip
    """Train to the end, leave the best weights in the judge, and return the history."""
    recipe, devices, best = learner.recipe, scores.devices, BestEpoch(learner.recipe, checkpoint)
    history, writer = best.history, RunWriter(folder, best, scores)
    if devices.from_chief([len(history)]) != [len(history)]:
        raise InputError(f"The workers see different checkpoints in {folder.path}. Put it on shared storage.")
    if checkpoint and devices.is_chief:
        assign(scores.judge.variables, best.weights)
        writer.publish()
        say(f"Resuming after epoch {len(history)}.")
    hardness = checkpoint.hardness if checkpoint else None
    for best.stage in range(history[-1]["stage"] if history else 1, len(recipe.stages) + 1):
        if (done := sum(row["stage"] == best.stage for row in history)) == recipe.epochs:
            continue
        feed = LearnerFeed(crops, recipe, recipe.stages[best.stage - 1], augment, **devices.feeding)
        feed.batch_size = max(feed.batch_size // devices.replicas, 1) * devices.replicas
        feed.hardness = writer.hardness = hardness = feed.hardness if hardness is None else hardness
        feed.set_epoch(len(history))
        own = [NewOrder(feed), Progress(feed, f"Epoch {{}}/{recipe.epochs * len(recipe.stages)}")]
        own += [HardExampleMining(feed)] * recipe.hard_mining + [scores, best] + [writer] * devices.is_chief
        with devices.scope():
            learner.prepare(feed, loss)
            if checkpoint and done:
                assign(learner.network.variables, checkpoint.weights)
                assign(learner.state, checkpoint.state_for(learner.state))
                learner.optimizer.iterations.assign(done * len(feed))
            elif history:
                assign(learner.network.variables, best.weights)
                if checkpoint and learner.head:
                    assign(learner.head.variables, checkpoint.optimizer[-len(learner.head.variables) :])
            checkpoint = None  # from here on, the learner holds all that it did
            epochs = {"initial_epoch": len(history), "epochs": len(history) + recipe.epochs - done}
            learner.fit(devices.batches(feed), callbacks=[*own, *callbacks], shuffle=False, verbose=0, **epochs)
    assign(scores.judge.variables, best.weights)
    return history
