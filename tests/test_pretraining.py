import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from keras_fas.inference.loading import load_model
from keras_fas.simulation.dataset import Simulation
from keras_fas.training.recipe import Recipe
from kfas_recipes import pretraining


@pytest.mark.parametrize("kind", pretraining.PLANS)
def test_a_plan_describes_its_shipped_model_and_shares_no_subject_with_the_benchmark(kind):
    plan, shipped = pretraining.PLANS[kind], load_model(kind).spec
    assert (plan.arch, Recipe().changed(plan.training.settings).max_apcer) == (shipped.architecture, shipped.max_apcer)
    stages = [stage.data for stage in (plan.training, plan.tuning, plan.matching) if stage]
    seeds = [simulation.seed for simulation in (*stages, plan.fitting) if simulation]
    assert len({*seeds, pretraining.TEST_SEED}) == len(seeds) + 1


def test_trained_runs_are_blended_and_exported_without_their_data(kfas, monkeypatch):
    few = Simulation("stereo", 4, 1, species=["print"], live_clips=2, held_out=(2, 0), size=(128, 128))
    first, second, third = (pretraining.Stage(replace(few, seed=seed), {"epochs": 1}) for seed in (1, 2, 3))
    plan = pretraining.Plan("slnet-mobile", first, second, few, third)
    monkeypatch.setitem(pretraining.PLANS, "stereo", plan)
    monkeypatch.setattr("kfas_export.verify.check_error_rates", lambda *_: None)  # six dev captures are too few
    with monkeypatch.context() as patch:
        patch.setattr(pretraining, "_shipped", lambda *_: [])
        assert kfas("pretrain", "stereo", "--out", "first").code == 0
    for run in ("stereo-run", "stereo-tuning-run", "stereo-veto-run"):
        shutil.copytree(f"first/{run}", f"second/{run}")
    done = kfas("pretrain", "stereo", "--out", "second")
    assert done.code == 0 and not Path("second/stereo-data").exists(), done.err
    whole, exported = (load_model(f"second/stereo{suffix}").spec for suffix in (".keras", ".tflite"))
    assert whole.threshold == exported.threshold and whole.mix_simulated and exported.quantization == "int8"
    assert load_model("second/stereo.keras").keras_model.get_config()["veto"]
    trained, shipped = (
        load_model(f"second/{name}").keras_model.get_layer("matcher").get_weights()[0]
        for name in ("stereo-veto-run", "stereo.keras")
    )
    assert np.array_equal(trained, shipped)
    first, blend, second = (
        load_model(f"second/{name}").keras_model.get_layer("disparity").get_weights()[0]
        for name in ("stereo-run", "stereo.keras", "stereo-tuning-run")
    )
    assert not np.array_equal(first, second)
    np.testing.assert_allclose(blend - first, 3 * (second - blend), atol=1e-6)
