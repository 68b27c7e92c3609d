from pathlib import Path

import numpy as np
import pytest
from helpers import rows_of

from keras_fas.simulation.assets import load_assets
from keras_fas.simulation.dataset import Simulation
from keras_fas.simulation.geometry import Camera, Mesh
from keras_fas.simulation.instruments import ALL_SPECIES, INSTRUMENTS
from keras_fas.simulation.instruments.sheets import cylinder
from keras_fas.simulation.instruments.stage import Stage
from keras_fas.simulation.people import Assets, Person
from keras_fas.simulation.raster import FAR, Lighting, render
from keras_fas.simulation.rigs import RIGS
from keras_fas.simulation.studio import Studio
from keras_fas.utils.errors import InputError

LIGHT = Lighting.random(np.random.default_rng(0))


def camera(x=0.0):
    return Camera(np.array([x, 0, -500.0]), 400, (200, 200), centre=np.array([100, 100]))


def test_a_slanted_square_obeys_the_pinhole_equations():
    x, y = np.meshgrid([-50.5, 50.5], [-50.5, 50.5])
    square = Mesh.from_grid(np.dstack([x, y, 0.5 * y]), np.zeros((2, 2, 2)), np.full((2, 2, 4), 100, "uint8"))
    depth = render([square], camera(), LIGHT).depth
    assert depth[120, 100] == pytest.approx(500 / (1 - 0.5 * 20 / 400), abs=0.01)
    assert np.flatnonzero(depth[100] < FAR)[[0, -1]].tolist() == [60, 140]
    shifted = render([square], camera(50), LIGHT).depth  # focal × baseline / distance = 40 px
    assert np.flatnonzero(shifted[100] < FAR)[[0, -1]].tolist() == [20, 100]


def test_bending_does_not_stretch_paper():
    line = np.stack([np.linspace(-150, 150, 301), np.zeros(301)], 1)
    np.testing.assert_allclose(np.linalg.norm(np.diff(cylinder(70, 0.4)(line), axis=0), axis=1), 1, atol=1e-3)


@pytest.mark.parametrize(("species", "least", "most"), [("live", 3, 30), ("tablet", 0, 0.05)])
def test_relief_is_what_separates_the_classes(species, least, most):
    for seed in range(5):
        rng = np.random.default_rng(seed)
        figure = INSTRUMENTS[species](Stage(rng, Person(rng, Assets([])), Person(rng, Assets([]))))
        inverse = 1 / render(figure.meshes[:1], camera(), LIGHT).depth[75:125, 75:125].astype(float).ravel()
        plane = np.c_[np.indices((50, 50)).reshape(2, -1).T, np.ones(2500)][inverse > 1 / FAR]
        inverse = inverse[inverse > 1 / FAR]
        assert least <= np.std(1 / inverse - 1 / (plane @ np.linalg.lstsq(plane, inverse)[0])) <= most


def test_every_species_renders_with_real_assets(real_data):
    assets = load_assets(real_data / "portraits", real_data / "heads/ict_facekit.npz", "test")
    seen = {picture.tobytes() for picture in load_assets(real_data / "portraits", None, "train").portraits}
    assert not any(picture.tobytes() in seen for picture in assets.portraits)
    for kind, species in ALL_SPECIES.items():
        for take in Studio(kind, species, assets=assets).film(0):
            assert all(np.ptp(image) > 0 for image in take.shot.images.values()) and 60 < take.shot.box.side < 160


@pytest.mark.parametrize("kind", ["stereo", "multimodal"])
def test_a_seed_fixes_the_files_and_nothing_is_overwritten(kfas, kind):
    def contents(name, seed, *more):
        assert kfas("simulate", kind, name, "--subjects", 3, "--frames", 1, "--seed", seed, *more).code == 0
        return [path.read_bytes() for path in sorted(Path(name).rglob("*.*"))]

    first = contents("a", 1)
    assert {row["attack"] for row in rows_of("a/manifest.csv")} == {"", *ALL_SPECIES[kind]}
    assert kfas("simulate", kind, "a").refused("--force")
    assert contents("a", 2, "--force") != first == contents("b", 1)


def test_a_lineup_lists_its_members_as_each_others_strangers():
    lineups = Simulation("stereo", 4, 1, species=["live"], live_clips=0, held_out=(2, 0), size=(96, 96), lineup=2)
    rows = rows_of(lineups.write(Path("data")))
    found = [(int(row["left"][5:10]), int(row["right"][5:10]), row["attack"], row["split"]) for row in rows]
    assert found == [
        (own ^ other, own, "mismatch" * other, "train" if own > 1 else "dev") for own in range(4) for other in (0, 1)
    ]


def test_a_lineup_shares_the_rig_and_room_of_each_clip_but_not_the_face(monkeypatch):
    monkeypatch.setitem(RIGS, "stereo", lambda rng, figure, room, *_: [(rng.random(), room.sum(), figure.keypoints)])
    shots = [[take.shot for take in Studio("stereo", ["live"] * 2, lineup=2).film(subject)] for subject in range(3)]
    first, second, third = ([shot[:2] for shot in own] for own in shots)
    assert first == second and len({*first, *third}) == 4
    assert 0 < abs(shots[0][0][2] - shots[1][0][2]).mean() < abs(shots[0][0][2] - shots[0][1][2]).mean()


def test_a_family_mostly_shares_its_looks_but_never_its_shape():
    """Two inherit a trait 77% of the time, and strangers share one of six tones 17% of the time."""
    assets = Assets([np.full((256, 256, 3), level, np.uint8) for level in range(100, 200)])
    pairs = [[Person(np.random.default_rng([n, own]), assets, [n, 9]) for own in (1, 2)] for n in range(40)]
    assert sum(one.tone == other.tone for one, other in pairs) > 26
    assert sum(one.portrait is other.portrait for one, other in pairs) > 24
    assert len({one.tone for one, _ in pairs}) == 6 and all(one.scale != other.scale for one, other in pairs)


@pytest.mark.parametrize("families", [False, True])
def test_a_lineup_can_be_a_family(families, monkeypatch):
    monkeypatch.setitem(RIGS, "stereo", lambda *_: [None])
    studio = Simulation("stereo", 16, 1, species=["live"], lineup=16, families=families).studio("train")
    tones = [next(studio.film(subject)).skin_tone for subject in range(16)]
    assert (np.bincount(tones).max() > 8) == families


@pytest.mark.parametrize(("kind", "subjects", "dev"), [("stereo", 5, 2), ("stereo", 4, 1), ("multimodal", 4, 2)])
def test_a_lineup_never_straddles_two_splits(kind, subjects, dev):
    with pytest.raises(InputError, match="whole number"):
        Simulation(kind, subjects, held_out=(dev, 0), lineup=2).write(Path("data"))
