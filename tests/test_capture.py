"""`kfas capture` keeps every frame that it read and every cell that it found."""

import os
import signal
from pathlib import Path

import cv2
import numpy as np
import pytest
from helpers import clip, rows_of

from keras_fas.datasets import recording
from keras_fas.datasets.readers import open_dataset
from keras_fas.io.images import encode_image

COMMAND = ["capture", "mine", "--depth", "depth", "--rgb", "rgb", "--label", "live", "--subject", "=me"]


@pytest.fixture(autouse=True)
def frames(own_folder):
    for number, shot in enumerate(clip("multimodal", frames=6), 8):
        for name in ("depth", "rgb"):
            Path(name).mkdir(exist_ok=True)
            Path(f"{name}/{number}.png").write_bytes(encode_image(shot.images[name], ".png"))


def blank(path):
    """Colour turns grey: black, it would count as absent."""
    image = cv2.imread(str(path), -1)
    cv2.imwrite(str(path), image * 0 + 90 * (image.ndim == 3))


def recorded():
    """The number of the file that each listed capture's depth came from. No other image may be there."""
    depths = {int(path.stem): cv2.imread(str(path), -1) for path in Path("depth").iterdir()}
    captures = open_dataset("mine").captures
    assert len(list(Path("mine").glob("*/*"))) == 2 * len(captures)
    return [next(n for n in depths if np.array_equal(depths[n], one.frames()["depth"])) for one in captures]


def test_unusable_frames_are_kept_without_a_box_and_count_as_undecided(kfas):
    blank("depth/9.png")
    blank("rgb/11.png")
    done, rows = kfas(*COMMAND), rows_of("mine/manifest.csv")
    assert done.code == 0 and done.out.count("1 of them are unusable") == 2 and "no face" in done.out
    assert recorded() == [8, 9, 10, 11, 12, 13] and {row["subject"] for row in rows} == {"'=me"}
    assert [bool(row["box"]) for row in rows] == [True, False, True, False, True, True]
    verdicts = [line["verdict"] for line in kfas("predict", "multimodal", "--manifest", "mine", "--json").lines]
    assert verdicts[1] == verdicts[3] == "undecided"


def test_a_clip_with_no_usable_frame_is_kept(kfas):
    for path in Path("rgb").iterdir():
        blank(path)
    assert "6 of them are unusable" in kfas(*COMMAND).out and len(recorded()) == 6


def test_an_unreadable_frame_costs_only_itself(kfas):
    Path("rgb/10.png").write_bytes(b"junk")
    assert kfas(*COMMAND).refused("rgb/10.png") and recorded() == [8, 9, 11, 12, 13]


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGHUP])
def test_a_signal_ends_the_clip_and_keeps_it(kfas, monkeypatch, number):
    judged = recording._judged

    def interrupted(*arguments):
        for count, one in enumerate(judged(*arguments), 1):
            if count == 3:
                os.kill(os.getpid(), number)
            yield one

    monkeypatch.setattr(recording, "_judged", interrupted)
    before = signal.signal(number, lambda *details: pytest.fail("the signal would have ended the process"))
    try:
        assert kfas(*COMMAND).code == 0 and recorded() == [8, 9, 10]
    finally:
        signal.signal(number, before)


@pytest.mark.parametrize(("failing", "kept"), [("000000-rgb", [9, 10, 11, 12]), ("000005-depth", [8, 9, 10, 11, 12])])
def test_a_full_disk_keeps_the_frames_that_were_written_whole(kfas, monkeypatch, failing, kept):
    write = Path.write_bytes

    def full_disk(path, content):
        write(path, content[:10] if path.stem == failing else content)
        if path.stem == failing:
            raise OSError(28, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", full_disk)
    assert kfas(*COMMAND).refused("No space") and recorded() == kept


def test_adding_to_a_manifest_keeps_every_cell(kfas):
    Path("mine").mkdir()
    title, header, row = "\ufeffDoor 2;March\r\n\r\n", "RGB;Label;;My Notes;", 'a.png;Live;kept;"two\nlines; here";=1+1'
    Path("mine/manifest.csv").write_bytes(f"{title}{header}\r\n{row}".encode())
    assert kfas(*COMMAND).code == 0
    expected = f"{title}{header};depth;box;attack;subject;clip\r\n{row}\r\nclip-"
    assert Path("mine/manifest.csv").read_bytes().decode().startswith(expected)
    assert Path("mine/manifest.csv").read_text().count(";'=me;") == 6
    first, *added = open_dataset("mine").captures
    assert list(first.sources) == ["rgb"]
    assert [(one.live, one.subject, list(one.frames())) for one in added] == [(True, "=me", ["rgb", "depth"])] * 6


def test_another_kind_of_manifest_is_left_alone(kfas):
    Path("mine").mkdir()
    Path("mine/manifest.csv").write_text("left,right\n")
    assert kfas(*COMMAND).refused("does not hold multimodal") and os.listdir("mine") == ["manifest.csv"]
