import shutil
from dataclasses import replace
from pathlib import Path

import pytest
from kfas_export import pretraining

from keras_fas.inference.loading import load_model
from keras_fas.simulation.dataset import Simulation
from keras_fas.training.folder import RunFolder
from keras_fas.training.recipe import Recipe


@pytest.mark.parametrize("kind", pretraining.PLANS)
def test_a_plan_describes_its_shipped_model_and_shares_no_subject_with_the_benchmark(kind):
    plan, shipped = pretraining.PLANS[kind], load_model(kind).spec
    stages = [stage for stage in (plan.training, plan.polishing) if stage]
    recipe = [Recipe().changed(settings) for _, settings in stages][-1]
    assert (plan.arch, recipe.max_apcer, recipe.focus or 1) == (shipped.architecture, shipped.max_apcer, shipped.focus)
    seeds = [simulation.seed for simulation in (*(stage[0] for stage in stages), plan.fitting) if simulation]
    assert len({*seeds, pretraining.TEST_SEED}) == len(seeds) + 1


def test_a_trained_run_is_finished_without_its_data(kfas, monkeypatch):
    few = Simulation("stereo", 4, 1, species=["print"], live_clips=2, held_out=(2, 0), size=(128, 128))
    stages = [(replace(few, seed=seed), {"epochs": 1, "focus": focus}) for seed, focus in ((1, 1), (4, 0.8))]
    monkeypatch.setitem(pretraining.PLANS, "stereo", pretraining.Plan("own_models:tiny", *stages, few))
    monkeypatch.setattr("kfas_export.verify.check_error_rates", lambda *_: None)  # six dev captures are too few
    with monkeypatch.context() as patch:
        patch.setattr(pretraining, "_shipped", lambda *_: [])
        assert kfas("pretrain", "stereo", "--out", "first").code == 0
    shutil.copytree("first/stereo-run", "second/stereo-run")
    done = kfas("pretrain", "stereo", "--out", "second")
    assert done.code == 0 and not Path("second/stereo-data").exists(), done.err
    assert RunFolder(Path("second/stereo-polishing-run")).settings().init == str(Path("second/stereo-run").resolve())
    whole, exported = (load_model(f"second/stereo{suffix}").spec for suffix in (".keras", ".tflite"))
    assert whole.threshold == exported.threshold and whole.rehearse and exported.focus == 0.8
