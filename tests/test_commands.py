"""predict, fine-tuning, calibrate, the report and reproduce, through `kfas`."""

import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from helpers import clip, rewritten, rows_of, write_video

from keras_fas.inference.loading import load_model
from keras_fas.io.images import encode_image


def streams(images):
    for name, image in images.items():
        Path(f"{name}.png").write_bytes(encode_image(image, ".png"))
    return [word for name in images for word in (f"--{name}", f"{name}.png")]


def videos(species, frames=8):
    shots = clip("stereo", species, frames)
    return [
        word
        for name in ("left", "right")
        for word in (
            f"--{name}",
            write_video(Path(f"{species}-{name}.mkv"), [shot.images[name] for shot in shots]),
        )
    ]


def test_exit_codes_of_one_capture(kfas):
    live = clip("multimodal")[0].images
    for images, code, verdict in [
        (live, 0, "live"),
        (clip("multimodal", "print")[0].images, 1, "attack"),
        ({"rgb": live["rgb"]}, 3, "undecided"),
    ]:
        done = kfas("predict", "multimodal", *streams(images), "--json")
        (result,) = done.lines
        assert (done.code, result["verdict"], result["score"] is None) == (code, verdict, code == 3)
        assert list(result) == ["verdict", "score", "threshold", "reason", "box"]
    assert kfas("predict", "stereo", *streams(live)).refused("stereo model")
    assert kfas("predict", "multimodal", *streams({"depth": live["rgb"][..., 0]})).refused("depth.png", "8-bit")
    assert kfas("predict", "multimodal", "--depth", "gone.png").refused("gone.png")
    assert kfas("predict", "multimodal", *streams(live), "--box", "1,2,3").refused("four numbers")


def test_a_manifest_answers_every_row_in_order(kfas, stereo_data):
    clean, changes = (
        kfas("predict", "stereo", "--manifest", stereo_data, "--json").lines,
        [{"left": "gone.jpg"}, {"box": "?"}, {"right": ""}],
    )
    faulty = rewritten(
        stereo_data, "faulty.csv", lambda row: row | {"label": "1"} | (changes.pop(0) if changes else {})
    )
    done = kfas("predict", "stereo", "--manifest", faulty, "--json")
    assert done.code == 0 and done.lines[3:] == clean[3:]
    assert [(line["verdict"], f"row {row}" in line["reason"]) for row, line in enumerate(done.lines[:3], 2)] == [
        ("undecided", True)
    ] * 3


def test_two_videos_and_one_side_by_side_video_agree(kfas):
    apart = kfas("predict", "stereo", *videos("live"), "--json")
    both = write_video(Path("both.mkv"), [np.hstack(list(shot.images.values())) for shot in clip("stereo", "live", 8)])
    assert apart.code == 0 and [line["verdict"] for line in apart.lines] == ["undecided"] * 2 + ["live"] * 6
    assert kfas("predict", "stereo", "--side-by-side", both, "--json").lines == apart.lines


def test_results_say_which_row_or_frame_they_are_for(kfas):
    Path("list.csv").write_text("Door 2\nleft,right\nl1.png,r1.png\n\nl2.png,r\x1b[2J.png\nl3.png,\n")
    found = kfas("predict", "stereo", "--manifest", "list.csv", "--json").lines
    assert [(line["row"], Path(line["source"]).name) for line in found] == [
        (1, "r1.png"),
        (2, "r\x1b[2J.png"),
        (3, "l3.png"),
    ]
    plain = kfas("predict", "stereo", "--manifest", "list.csv").out
    assert "\x1b" not in plain and plain.splitlines()[1].endswith(f"(row 2, {Path.cwd()}/r\\x1b[2J.png)")
    assert "\x1b" not in kfas("inspect", "list.csv").out + kfas("inspect", "\x1b[2J").err
    video = write_video(Path("both.mkv"), [np.zeros((40, 80, 3), "uint8")] * 3, rate=10)
    found = kfas("predict", "stereo", "--side-by-side", video, "--json").lines
    assert [(line["frame"], line["time"]) for line in found] == [(0, 0), (1, 0.1), (2, 0.2)]
    assert kfas("predict", "stereo", "--side-by-side", video).out.endswith("(frame 2, 0.200 s)\n")


@pytest.mark.xdist_group("simulated")
def test_fine_tuning_on_one_live_person_forgets_no_attack(kfas, stereo_data):
    for _ in range(3):
        assert kfas("capture", "mine", *videos("live"), "--label", "live", "--subject", "me").code == 0
    done = kfas("train", "mine", "--init", "stereo", "--out", "run", "--epochs", 1)
    assert done.code == 0 and "split by clip" in done.err and "will not be lowered" in done.err
    assert re.findall(r"(.*) \((\d+) live, (\d+) attack\)", done.out) == [
        ("Your captures, before fine-tuning", "8", "0"),
        ("Your captures, after", "8", "0"),
        ("Our simulated dev captures, after", "1800", "1950"),
    ]
    assert len(rows_of("run/dev_scores.csv")) == 8
    before, after = (load_model(name, trainable=True).keras_model for name in ("stereo", "run"))
    for layer, kept in (("matcher", True), ("disparity", False)):
        assert np.array_equal(*(model.get_layer(layer).get_weights()[0] for model in (before, after))) == kept
    assert kfas("export", "run", "--out", "mine.tflite").code == 0
    assert (
        min(load_model(model).threshold for model in ("run", "mine.tflite"))
        >= load_model("stereo", trainable=True).threshold
    )
    assert kfas("evaluate", "mine.tflite", stereo_data, "--json").json["apcer"] == 0
    assert kfas("predict", "mine.tflite", *videos("live")).code == 0


def test_the_report_is_offline_keeps_names_as_text_and_shows_faces_only_on_request(kfas, stereo_data):
    name = "=<script>alert(1)</script>"
    data = rewritten(
        stereo_data,
        "odd.csv",
        lambda row: (
            row | ({"label": "live", "attack": ""} if row["attack"] == "cut" else {"label": "attack", "attack": name})
        ),
    )
    model = shutil.copy(load_model("stereo", trainable=True).path, "model.keras")
    for more in ([], ["--show-mistakes"]):
        assert kfas("evaluate", model, data, "--out", "out", "--force", *more).code == 0
        page = Path("out/report.html").read_text()
        assert "<script" not in page and "&lt;script&gt;" in page and not re.search(r'(src|href)="(?!data:)', page)
        assert ("<figure>" in page) == bool(more) and "<b>simulated</b>" in page
    assert {row["attack"] for row in rows_of("out/scores.csv")} == {"", f"'{name}"}


def test_reproduce_slnet_writes_its_tables_and_resumes(kfas, stereo_data, monkeypatch):
    from keras_fas.reproduce import slnet

    monkeypatch.setattr(slnet, "_DISPARITIES", ("APD",))
    monkeypatch.setattr(slnet, "_PROTOCOLS", ("slnet-1", "slnet-3"))
    monkeypatch.setattr(slnet, "_STAND_INS", {})
    command = [
        "reproduce",
        "slnet",
        stereo_data,
        "--out",
        "grid",
        "--small",
        "--epochs",
        1,
        "--set",
        "model.input_size=32",
    ]
    assert kfas(*command).err.count("Training") == 2
    first, second, mean = (row["BPCER"] for row in rows_of("grid/table4.csv"))
    spread = abs(float(first) - float(second)) / 2**0.5
    assert [float(part) for part in mean.split("±")] == pytest.approx(
        [(float(first) + float(second)) / 2, spread], abs=0.011
    )
    assert len(list(Path("grid").glob("table*.csv"))) == 7 and "simulated data" in Path("grid/tables.md").read_text()
    assert "template matching" in Path("grid/runs/apd-slnet-1/report.html").read_text()
    again = kfas(*command)
    assert again.code == 0 and "Training" not in again.err
    assert kfas(*command, "--epochs", 2).refused("other data or settings")
