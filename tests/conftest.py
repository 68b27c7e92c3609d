import json
import os
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import settings

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")
for _name in ("TF_NUM_INTRAOP_THREADS", "OMP_NUM_THREADS"):  # the tests run two at a time
    os.environ.setdefault(_name, "1")
settings.register_profile("quick", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    os.environ["KFAS_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@dataclass
class Outcome:
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.code == 0, self.err
        return json.loads(self.out)

    @property
    def lines(self):
        return [json.loads(line) for line in self.out.splitlines()]

    def refused(self, *words):
        return self.code == 2 and self.err.count("Error:") == 1 and all(word in self.err for word in words)


@pytest.fixture
def kfas(capsys, monkeypatch):
    """Runs the command in this process, which saves importing TensorFlow each time."""
    from kfas_cli.main import main

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["kfas", *map(str, arguments)])
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main()
        return Outcome(stop.value.code, *capsys.readouterr())

    return run


def _simulated(factory, kind):
    from keras_fas.simulation.dataset import Simulation
    from keras_fas.simulation.instruments import PAPER_SPECIES

    simulation = Simulation(kind, 10, 2, species=PAPER_SPECIES[kind], held_out=(2, 2), size=(176, 176))
    return simulation.write(factory.mktemp("data") / kind).parent


@pytest.fixture(scope="session")
def stereo_data(tmp_path_factory):
    return _simulated(tmp_path_factory, "stereo")


@pytest.fixture(scope="session")
def multimodal_data(tmp_path_factory):
    return _simulated(tmp_path_factory, "multimodal")


@pytest.fixture(scope="session")
def stereo_run(stereo_data, tmp_path_factory):
    from keras_fas.training import train

    out = tmp_path_factory.mktemp("runs") / "stereo"
    train(stereo_data, out=out, arch="slnet-mobile", protocol="slnet-1", epochs=25, batch_size=16)
    return out


@pytest.fixture(scope="session")
def real_data():
    if not os.environ.get("KFAS_TEST_DATA"):
        pytest.skip("KFAS_TEST_DATA does not name the folder of real captures")
    return Path(os.environ["KFAS_TEST_DATA"])
