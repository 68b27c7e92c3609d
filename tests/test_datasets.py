"""Splits, the crop cache and inspection."""

import shutil
from pathlib import Path

import cv2
import pytest
from helpers import rewritten, rows_of
from hypothesis import given
from hypothesis import strategies as st

from keras_fas import InputError
from keras_fas.datasets import crops
from keras_fas.datasets.capture import Capture
from keras_fas.datasets.readers import open_dataset
from keras_fas.datasets.splits import divide
from keras_fas.evaluation.protocols import get_protocol
from keras_fas.faces.cropping import Cropper
from keras_fas.faces.framing import Framing


@given(st.integers(3, 40), st.integers(1, 4), st.randoms(use_true_random=False))
def test_drawn_splits_keep_subjects_whole_whatever_the_row_order(subjects, frames, random):
    captures = [Capture({}, "", live, subject=f"s{n}") for n in range(subjects) for live in (True, False) * frames]
    parts = [{capture.subject for capture in part} for part in vars(divide(captures)).values()]
    assert all(parts) and sum(map(len, parts)) == subjects == len(set().union(*parts))
    random.shuffle(captures)
    assert parts == [{capture.subject for capture in part} for part in vars(divide(captures)).values()]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([{"subject": "a", "split": "train"}, {"subject": "a", "split": "test"}], "subject 'a' is in both"),
        ([{"clip": "c", "split": "train"}, {"clip": "c", "split": "dev"}], "clip 'c' is in both"),
        ([{"split": "train"}, {}], "no split"),
        ([{}, {}], "never split at random"),
    ],
)
def test_leaks_are_refused(rows, message):
    with pytest.raises(InputError, match=message):
        divide([Capture({}, "here", True, **row) for row in rows])


@pytest.mark.parametrize(
    ("name", "unseen"), [("1", "tablet"), ("slnet-2", "mobile"), ("3", "cut"), ("leave-out:print", "print")]
)
def test_an_unseen_species_is_in_the_test_split_only(name, unseen, stereo_data):
    splits, every = (
        get_protocol(name).split(open_dataset(stereo_data)),
        {"", "print", "cut", "mobile", "tablet"},
    )
    assert [{c.attack for c in part} for part in vars(splits).values()] == [
        every - {unseen},
        every - {unseen},
        every,
    ]


def test_crops_are_made_once_until_a_source_or_setting_changes(multimodal_data, monkeypatch):
    shutil.copytree(multimodal_data, "data")
    captures, made, crop = open_dataset("data").captures[:6], [], crops._crop
    monkeypatch.setattr(crops, "_crop", lambda *arguments: made.append(1) or crop(*arguments))
    framing = Framing.for_looking(["rgb", "depth", "ir"])

    def prepared(framing=framing):
        made.clear()
        return crops.prepare(captures, Cropper(framing)).read([0])["depth"].max(), len(made)

    furthest, count = prepared()
    assert count == 6 and prepared() == (furthest, 0)
    cv2.imwrite(path := captures[0].sources["depth"].path, cv2.imread(path, -1) + 7)
    assert prepared() == (furthest + 7, 1)
    assert prepared(framing.model_copy(update={"margin": 1.3}))[1] == 6


def test_inspect_finds_each_fault(kfas, stereo_data):
    clean = kfas("inspect", stereo_data, "--json").json
    assert (clean["captures"], clean["live"], clean["attack"], clean["subjects"]) == (120, 40, 80, 10)
    assert clean["by_split"] == {"train": 72, "dev": 24, "test": 24}
    assert len(clean["problems"]) == clean["unusable"] < 6
    assert cv2.imread(clean["contact_sheet"]).shape[:2] == (5 * 120, 1200)
    rows, blank = rows_of(stereo_data / "manifest.csv"), str(Path("blank.png").resolve())
    cv2.imwrite(blank, cv2.imread(str(stereo_data / rows[0]["left"])) * 0)
    changes = [
        {"left": "gone.jpg"},
        {"right": blank, "box": ""},
        {"split": "train"},
        {"left": stereo_data / rows[-1]["left"]},
    ]
    faulty = rewritten(stereo_data, "faulty.csv", lambda row: row | (changes.pop(0) if changes else {}))
    problems = "\n".join(kfas("inspect", faulty, "--json").json["problems"])
    for fault in ("gone.jpg does not exist", "row 3: no face", "in both test and train", "identical"):
        assert fault in problems
