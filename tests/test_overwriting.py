"""Nothing is overwritten without `--force`, and nothing of the user's is deleted with it."""

import os
import shutil
from pathlib import Path

import pytest
from helpers import ROOT, rewritten

from keras_fas import InputError
from keras_fas.inference.loading import find_model
from keras_fas.io.files import refuse_overwrite, whole, write_json
from keras_fas.io.tables import extend_table, write_table
from kfas_export.android_kit import MARKER, export_for, write_kit

SIMULATE = ["simulate", "stereo", "data", "--subjects", 1, "--frames", 1, "--species", "print", "--size", 96, 96]


def put(folder, *names):
    for name in names:
        Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
        Path(folder, name).write_text("precious")


def contents(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def precious(folder):
    return sorted(name for name, content in contents(folder).items() if content == b"precious")


def test_simulate_replaces_only_what_it_wrote(kfas):
    assert kfas(*SIMULATE).code == 0
    names = [".git/HEAD", "notes.txt", "runs/manifest.csv", "sim0-00000/mine.jpg"]
    put("data", *names)
    put("elsewhere", "photo.jpg")
    Path("data/link").symlink_to("../elsewhere")
    assert kfas(*SIMULATE).refused("--force")
    assert kfas(*SIMULATE, "--seed", 1, "--force").code == 0
    assert precious("data") == names and precious("data/link") == ["photo.jpg"]
    assert os.listdir("data/sim0-00000") == ["mine.jpg"] and len(os.listdir("data/sim1-00000")) == 4
    assert sorted(os.listdir()) == ["data", "elsewhere"]


def test_simulate_keeps_a_manifest_with_the_users_rows(kfas):
    assert kfas(*SIMULATE).code == 0
    with open("data/manifest.csv", "a") as file:
        file.write("l.jpg,r.jpg,,live\n")
    before = contents("data")
    assert kfas(*SIMULATE, "--force").refused("row 4", "not simulated") and contents("data") == before


@pytest.mark.parametrize("marker", ["simulated.txt", "settings.json", "scores.csv", MARKER])
def test_a_users_file_with_our_name_does_not_make_the_folder_ours(marker):
    put("theirs", marker, "metrics.json", "settings.gradle.kts")
    with pytest.raises(InputError, match="other files"):
        refuse_overwrite(Path("theirs"), True, marker)


def test_stored_runs_and_evaluations_are_ours(kfas, stereo_data):
    for version in ("v1", "v2"):
        refuse_overwrite(ROOT / "tests/stored" / version / "run", True, "settings.json")
    few = rewritten(stereo_data, "few.csv", lambda row: row if row["subject"].endswith("00000") else None)
    command = ["evaluate", "stereo", few, "--out", "out"]
    assert kfas(*command).code == 0 and kfas(*command).refused("--force")
    refuse_overwrite(Path("out"), True, "scores.csv")


@pytest.mark.parametrize("inventory", [True, False])
def test_an_android_kit_replaces_only_a_kit(inventory):
    write_kit(find_model("stereo"), kit := Path("kit"))
    shutil.copytree("kit/assets", "app/assets")
    put("app", "java/Main.kt")
    with pytest.raises(InputError, match="other files"):
        export_for("multimodal", None, Path("app"), force=True)
    with pytest.raises(InputError, match="--force"):
        export_for("multimodal", None, kit)
    if not inventory:  # a kit of release 0.1 has none, and no later source file
        (kit / ".kfas-files").unlink()
        for path in kit.rglob("*.kt"):
            if path.stem not in ("Cropper", "Ecc", "Android", "PairedCamera"):
                path.unlink()
    put(kit, *(names := ["assets/logo.png", "core/src/main/kotlin/kfas/Mine.kt", "local.properties"]))
    write_kit(find_model("multimodal"), kit)
    assert precious(kit) == names and (kit / MARKER).read_bytes() == find_model("multimodal").read_bytes()
    assert not list(kit.glob("assets/checks/*left*"))


def test_a_users_file_in_the_way_stops_the_replacement():
    put("out", "ours", "theirs")
    with pytest.raises(InputError, match="theirs was not written by kfas"), whole(Path("out"), "ours".__eq__) as new:
        new.mkdir()
        (new / "theirs").write_text("new")
    assert precious("out") == ["ours", "theirs"] and os.listdir() == ["out"]


def test_the_old_folder_outlives_a_failed_replacement(kfas, monkeypatch):
    assert kfas(*SIMULATE).code == 0
    before, replace = contents("data"), os.replace

    def failing(source, target):
        if Path(target).name == "data" and Path(source).name.startswith(".partial"):
            raise OSError(5, "Input/output error")
        replace(source, target)

    monkeypatch.setattr(os, "replace", failing)
    assert kfas(*SIMULATE, "--seed", 1, "--force").refused("Input/output")
    assert contents("data") == before and os.listdir() == ["data"]


def test_force_replaces_a_file_only_with_a_file_and_a_folder_with_a_folder():
    put(".", "file", "folder/file")
    os.mkfifo("pipe")
    for name, marker in [("folder", None), ("pipe", None), ("file", "simulated.txt")]:
        with pytest.raises(InputError, match="is not a"):
            refuse_overwrite(Path(name), True, marker)


@pytest.mark.parametrize(
    "write",
    [
        lambda path: write_json(path, {}),
        lambda path: write_table(path, ["label"], [["live"]]),
        lambda path: extend_table(path, ["precious"], [{"precious": "too"}]),
    ],
)
def test_a_file_that_cannot_reach_the_disk_leaves_the_old_one(write, monkeypatch):
    def failing(descriptor):
        raise OSError(28, "No space left on device")

    put(".", "file")
    monkeypatch.setattr(os, "fsync", failing)
    with pytest.raises(OSError):
        write(Path("file"))
    assert contents(".") == {"file": b"precious"}


def test_the_working_folder_is_never_replaced(kfas):
    assert kfas("simulate", "stereo", ".", "--subjects", 1).refused("working folder")


def test_inspect_replaces_unasked_only_its_own_default_sheet(kfas, stereo_data):
    few = rewritten(stereo_data, "few.csv", lambda row: row if row["subject"].endswith("00000") else None)
    put(".", "mine.png", "kfas-contact-sheet.png")
    assert kfas("inspect", few, "--sheet", "mine.png").refused("--force")
    assert [kfas("inspect", few, "--json").json["contact_sheet"] for _ in range(2)] == ["kfas-contact-sheet-2.png"] * 2
    assert precious(".") == ["kfas-contact-sheet.png", "mine.png"]
    assert kfas("inspect", few, "--sheet", "mine.png", "--force").code == 0
    assert Path("mine.png").read_bytes() == Path("kfas-contact-sheet-2.png").read_bytes()


def test_a_submission_replaces_a_file_only_by_force_and_never_its_list(kfas):
    Path("list.csv").write_text("left,right\na.png,b.png\n")
    put(".", "out.txt")
    command = ["predict", "stereo", "--manifest", "list.csv", "--submission"]
    assert kfas(*command, "out.txt").refused("--force") and precious(".") == ["out.txt"]
    assert kfas(*command, "list.csv", "--force").refused("list itself")
    assert kfas(*command, "out.txt", "--force").code == 0 and Path("out.txt").read_text().endswith(" 0.000000000000\n")
