"""The public data sets' layouts, as small trees."""

from collections import Counter
from pathlib import Path

import cv2
import numpy as np
import pytest
from helpers import clip, write_video

from keras_fas import InputError
from keras_fas.datasets.readers import ReadOptions, open_dataset
from keras_fas.evaluation.protocols import get_protocol

SPECIES = ["01_e_s", "02_e_b", "03_en_s", "04_en_b", "05_enm_s", "06_enm_b"]


def put(root, colour):
    """The three images that go with a colour path, each filled with a level of its own."""
    paths = [colour.replace("color", name).replace("profile", name) if name else colour for name in ("", "depth", "ir")]
    for level, path in enumerate(paths):
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        cv2.imwrite(str(root / path), np.full((40, 40, 3) if level != 1 else (20, 20), 50 + 50 * level, "uint8"))
    return paths


def write_list(path, lines, end="\n"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes("".join(" ".join(map(str, line)) + end for line in lines).encode())


def surf(folder, subject, species):
    return f"{folder}/{'real' if species == 'real' else 'fake'}_part/{subject}/{species}.rssdk/color/101.jpg"


def challenge(root):
    write_list(
        root / "train_list.txt",
        [[*put(root, surf("Training", "AS1", s)), int(s == "real")] for s in ("real", "04_en_b")],
    )
    for name in ("val", "test"):
        lines = [put(root, f"{name.title()}/0000/00000{n}-color.jpg") for n in (0, 1)]
        write_list(root / f"{name}_public_list.txt", lines, " \n")
        write_list(root / f"{name}_private_list.txt", [[*lines[0], 1], [*lines[1], 0]])
    return root / "train_list.txt"


def release(root):
    for split in ("train", "dev", "test"):
        lines = [
            [put(root.parent, surf(f"CASIA_SURF/Data/{split}", split, s))[0], int(s != "real")]
            for s in ("real", "04_en_b")
        ]
        write_list(root / f"protocol/CASIA_SURF@p1_image_{split}.txt", lines)
    return root / "protocol/CASIA_SURF@p1_image_train.txt"


def flex_modal(root, species=("04_en_b",)):
    for split in ("train", "val", "test"):
        paths = [surf("CASIA-SURF-CROP", f"x_{split}_part/{split}", s) for s in ("real", *species)]
        lines = [[*put(root, path), int("real" in path)] for path in paths]
        write_list(root / f"CASIA-SURF_CeFA_{split}.txt", [*lines, [paths[0].replace("101", "._101"), 1]], "\r\n")
    return root / "CASIA-SURF_CeFA_train.txt"


@pytest.mark.parametrize("layout", [challenge, release, flex_modal])
def test_casia_surf_layouts(layout, tmp_path):
    listing = layout(tmp_path / "CASIA_SURF")
    for root in (tmp_path / "CASIA_SURF", tmp_path):
        captures = open_dataset(root).captures
        assert [(c.split, c.live) for c in captures] == [
            (s, live) for s in ("train", "dev", "test") for live in (True, False)
        ]
    assert captures[1].attack == "04_en_b" and captures[0].subject == captures[1].subject != "" and captures[0].cropped
    assert {name: round(image.mean()) for name, image in captures[-1].frames().items()} == {
        "rgb": 50,
        "depth": 100,
        "ir": 150,
    }
    listing.write_text(listing.read_text().replace(" 1\n", " x\n").replace(" 0\n", " 1\n").replace(" x\n", " 0\n"))
    with pytest.raises(InputError, match=r"row 1.*contradicts"):
        open_dataset(tmp_path)


def test_swapped_depth_and_ir_columns_are_refused(tmp_path):
    colour, depth, infrared = put(tmp_path, surf("Training", "AS1", "real"))
    write_list(tmp_path / "train_list.txt", [[colour, infrared, depth, 1]])
    with pytest.raises(InputError, match="order"):
        open_dataset(tmp_path)


def test_msfa_protocol(tmp_path):
    flex_modal(tmp_path / "all", SPECIES)
    splits = get_protocol("msfa-test3").split(open_dataset("all"))
    assert [[c.attack for c in part] for part in (splits.train, splits.dev, splits.test)] == [
        ["", "02_e_b", "03_en_s", "06_enm_b"], ["", "04_en_b", "05_enm_s"], ["", "01_e_s", "04_en_b", "05_enm_s"],
    ]  # fmt: skip
    challenge(tmp_path / "few")
    with pytest.raises(InputError, match="lacks the species"):
        get_protocol("msfa").split(open_dataset("few"))


@pytest.mark.parametrize("form", ["image", "video", "challenge"])
def test_cefa(form, tmp_path):
    root, colour = tmp_path / "CASIA_CeFA", "profile" if form == "challenge" else "color"
    for number, split in enumerate(("train", "dev", "test")):
        clips = {f"CASIA_CeFA/Ethnicity/AF/AF-{number}/1_{number}_1_1_{species}": species == 1 for species in (1, 2, 4)}
        for folder in clips:
            put(tmp_path, f"{folder}/{colour}/0001.jpg")
            (tmp_path / folder / colour / "._0001.jpg").write_bytes(b"junk")
        if form == "challenge":
            write_list(root / f"4@1_{split}.txt", [[folder, int(live)] for folder, live in clips.items()])
        else:
            tail = "/color/0001.jpg" if form == "image" else "/color"
            write_list(
                root / f"protocol/CASIA_CeFA@p4.1_{form}_{split}.txt",
                [[folder + tail, int(not live)] for folder, live in clips.items()],
            )
    captures = open_dataset(tmp_path).captures
    assert [(c.live, c.attack) for c in captures] == [(True, ""), (False, "cloth"), (False, "screen")] * 3
    assert (captures[3].subject, captures[3].split, round(captures[3].frames()["ir"].mean())) == (
        "1_1",
        "dev",
        150,
    )


def test_cefas_masks_have_a_species_and_a_subject(tmp_path):
    clips = ["3D-Mask/007/1_007_1_0_2_1_2", "3D-Mask/007/1_007_1_1_2_2_1", "Silicone-Mask/007/2_007_1_0_2_1_4"]
    lines = [
        [put(tmp_path, f"CASIA_CeFA/Mask/{name}/color/0001.jpg")[0].removesuffix("/0001.jpg"), 1] for name in clips
    ]
    write_list(tmp_path / "CASIA_CeFA/protocol/CASIA_CeFA@p4.1_video_test.txt", lines)
    assert [(c.live, c.attack, c.subject) for c in open_dataset(tmp_path).captures] == [
        (False, name, f"{name}_007") for name in ("3d-mask", "3d-mask", "silicone-mask")
    ]


def test_casia_surfs_video_lists(tmp_path):
    lines = []
    for species in ("real", "02_e_b"):
        folder = surf("CASIA_SURF/Data/Val", "AS1", species).removesuffix("/101.jpg")
        lines.append([folder, int(species != "real")])
        for number in (1, 11, 91, 101):
            put(tmp_path, f"{folder}/{number}.jpg")
    write_list(listing := tmp_path / "CASIA_SURF/protocol/CASIA_SURF@p1_video_dev.txt", lines)
    for path in (listing, tmp_path):
        captures = open_dataset(path, ReadOptions(frames_per_clip=2)).captures
        assert [(c.live, c.attack, c.subject, Path(c.sources["ir"].path).stem) for c in captures] == [
            (live, attack, "AS1", frame) for live, attack in ((True, ""), (False, "02_e_b")) for frame in ("11", "101")
        ]
        assert round(captures[0].frames()["depth"].mean()) == 100


def test_slnet_videos_are_paired_by_time(tmp_path):
    for subject in range(1, 6):
        for species in ("real", "cut"):
            for view, rate, seconds in (("left", 30, 1.5), ("right", 10, 1)):
                ticks = [np.full((32, 32, 3), round(100 * n / rate), "uint8") for n in range(int(rate * seconds))]
                write_video(
                    tmp_path / f"subject_{subject}/Subject_{subject}_{species}_{view}cam_highdef.mkv",
                    ticks,
                    rate,
                )
    (tmp_path / "subject_1/._Subject_1_real_leftcam_highdef.mkv").write_bytes(b"junk")
    captures = open_dataset(tmp_path, ReadOptions(frames_per_clip=5)).captures
    assert Counter((c.split, c.live, c.attack) for c in captures) == {
        ("train", True, ""): 20, ("train", False, "cut"): 20, ("test", True, ""): 5, ("test", False, "cut"): 5,
    }  # fmt: skip
    assert [[int(image[0, 0, 0]) for image in c.frames().values()] for c in captures[:5]] == [
        [t, t] for t in (10, 30, 50, 70, 90)
    ]


def test_a_casia_tree_trains_and_its_public_list_becomes_a_submission(kfas, tmp_path):
    challenge(root := tmp_path / "surf")
    for path in root.rglob("*.jpg"):
        images = clip("multimodal", "live" if "real" in str(path) or "000000" in path.name else "print")[0].images
        name = next(name for name in ("depth", "ir", "rgb") if name in path.parent.name + path.stem or name == "rgb")
        cv2.imwrite(str(path), cv2.normalize(images[name], None, 20, 235, cv2.NORM_MINMAX, cv2.CV_8U))
    small = ["--set", "model.width=0.1", "--set", "model.input_size=16", "--set", "model.num_units=[1,1,1,1]"]
    assert (
        kfas("train", root, "--arch", "msfa", "--protocol", "official", "--epochs", 1, "--out", "run", *small).code == 0
    )
    assert [line.split(",")[1] for line in Path("run/history.csv").read_text().splitlines()] == [
        "stage",
        "1",
        "2",
    ]
    done = kfas("predict", "run", "--manifest", root / "val_public_list.txt", "--submission", "out.txt", "--json")
    lines = [line.split() for line in Path("out.txt").read_text().splitlines()]
    assert [line[:3] for line in lines] == [
        line.split() for line in (root / "val_public_list.txt").read_text().splitlines()
    ]
    assert [float(line[3]) >= 0.5 for line in lines] == [result["verdict"] == "live" for result in done.lines]
    assert kfas("evaluate", "multimodal", root).refused("relative depth")


def test_without_the_private_lists_the_unlabelled_captures_are_left_out(tmp_path):
    challenge(tmp_path)
    (tmp_path / "test_private_list.txt").unlink()
    splits = get_protocol("official").split(open_dataset(tmp_path))
    assert (len(splits.train), len(splits.dev), len(splits.test)) == (2, 2, 0)
