"""Tables, settings and images as users bring them."""

import tempfile
from pathlib import Path

import cv2
import numpy as np
import pytest
from helpers import clip, rows_of, write_video
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from keras_fas import InputError, LivenessChecker
from keras_fas.datasets.readers import ReadOptions, open_dataset
from keras_fas.evaluation.scores import Scores
from keras_fas.faces.boxes import Box
from keras_fas.io.files import refuse_overwrite, whole
from keras_fas.io.images import read_image
from keras_fas.io.streams import standardise
from keras_fas.io.tables import read_table, write_table
from keras_fas.io.video import read_frame
from keras_fas.training.recipe import Recipe, merge_settings


def saved(text, name="file.csv"):
    Path(name).write_bytes(text.encode())
    return Path(name)


@pytest.mark.parametrize(
    "text",
    [
        "label,score,attack\nlive,1.5,\nattack,-0.25,print\n",
        "\ufeffLabel;Score;Attack\r\nLIVE;1,5;\r\nAttack;-0,25;Print\r\n",
        "Results, March\n\n label \t score\tattack\nreal\t 1.5 \n\t\t\nspoof\t−0.25\tprint",
        'sep=,\nscore,notes,label,attack,\n"1,5",é,bona fide,,\nscore,notes,label,attack,\n"-2,5E-1",,fake,print,\n',
        'label,score,attack,"my\nnotes"\n"live" ,1.5,N/A,"dim, late\nand ""tired"", too"\nattack,-0.25,print,5" away\n',
    ],
)
def test_score_files_in_any_dialect(text):
    found = Scores.read(saved(text))
    assert (found.score.tolist(), found.live.tolist(), found.attack.cells()) == (
        [1.5, -0.25],
        [True, False],
        ["", "print"],
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("label,score\n1,0.5\n", "row 2.*--live-label"),
        ("label,score\nlive,1\n\nmaybe,1\n", "row 4.*'maybe'"),
        ("label,score\nlive,0,5\n", "row 2: more cells"),
        ('label,score\nlive,"1,234"\nlive,0.5\n', "row 2.*decimal mark"),
        ("label,score\nlive,nan\n", "row 2"),
        ("label,score,score\nlive,1,2\n", "two columns"),
        ("label,score,subjet\nlive,1,a\n", "'subject'"),
        ("label,value\nlive,1\n", "no column 'score'"),
        ("label,score\n", "no rows"),
        ("", "no header"),
        ('label,score,notes\nlive,1,"dim\nattack,0,\nattack,2,\n', "row 2: a quote"),
        ('label,score,notes\nlive,1,\nlive,1,"dim\nattack,0,\nattack,2,5"\nlive,3,\n', "row 3: a quote"),
        ('notes;label;score\n"dim;live;1\nlit";attack;0\n', "row 2: a quote"),
        ('label,score,attack\nattack,1,"print\nattack,0,print"\n', "row 2: a quote"),
        ('label,score,"notes\nlive,1,a"\nattack,0,\n', "row 1: a quote"),
        ('label,score,notes\nlive,1,"dim', "row 2: a quote"),
        pytest.param('label,score,notes\nlive,1,"\n' + "live,1,\n" * 20000, "row 2: a quote", id="long quote"),
        ("label,score,attack\nlive,1,\nlive,1,Print\n", "row 3: the label is live.*'Print'"),
        ("label,score,attack\nattack,1,real\n", "row 2: the label is attack.*'real'"),
    ],
)
def test_ambiguous_score_files_name_the_cause(text, message):
    with pytest.raises(InputError, match=message):
        Scores.read(saved(text))


def test_a_live_row_names_no_species():
    rows = "".join(f"a.png,live,{cell}\n" for cell in ("none", "-", "n/a", "Live", "real", "bona fide", "0"))
    assert [(one.live, one.attack) for one in open_dataset(saved("rgb,label,attack\n" + rows)).captures] == [
        (True, "")
    ] * 7
    with pytest.raises(InputError, match=r"row 9.*'print'"):
        open_dataset(saved(f"rgb,label,attack\n{rows}a.png,live,print\n"))


def test_manifest_from_windows(tmp_path):
    text = "Depth;IR;Label;Subject;Box;Depth Box;Split\r\n"
    text += "ä\\d.png;ä\\i.png;0;Ann;1,5 2 30 40;5,6,7,8;Val\r\nd.png;;1;ann;(1, 2, 3, 4);;dev"
    first, second = open_dataset(saved(text), ReadOptions(live_label="0")).captures
    assert first.sources["depth"].path == str(tmp_path / "ä/d.png")
    assert (first.live, second.live, first.split, second.subject) == (True, False, "dev", "Ann")
    assert (first.boxes, second.boxes) == (
        {"ir": (1.5, 2, 30, 40), "depth": (5, 6, 7, 8)},
        {"depth": (1, 2, 3, 4)},
    )


@pytest.mark.parametrize("text", ["1 2 3", "1 2 0 4", "a b c d", "1 2 3 nan", "1 2 3 1e9"])
def test_bad_boxes(text):
    with pytest.raises(InputError, match="box"):
        Box.parse(text)


@given(st.text("=+-@'a,;\"1é", min_size=1, max_size=6))
def test_names_stay_text_and_come_back_whole(name):
    with tempfile.TemporaryDirectory() as folder:
        write_table(path := Path(folder, "t.csv"), ["subject", "score"], [[name, -1.0]])
        assert rows_of(path)[0]["subject"][0] not in "=+-@"
        assert read_table(path, ["subject", "score"]).columns == {"subject": [name], "score": ["-1.0"]}


def test_settings_layer_and_forgive_spelling():
    file = saved(
        "\ufeffLearning-Rate: 0,01\r\nEpochs: 3\r\nl2: 1e-4\r\noptimizer: SGD\r\nmodel:\r\n\twidth: 0,5\r\n",
        "s.yaml",
    )
    recipe = Recipe().changed(merge_settings(file, ["model.input_size=32", "epochs=4"], epochs=5, seed=None))
    assert (recipe.learning_rate, recipe.epochs, recipe.l2, recipe.optimizer) == (0.01, 5, 1e-4, "sgd")
    assert recipe.model == {"width": 0.5, "input_size": 32}
    quoted = saved('epochs:\xa03\nmodel: {width: "0.5", input_size: "32", shortcut: "False"}', "s.yaml")
    recipe = Recipe().changed(merge_settings(quoted, []))
    assert (recipe.epochs, recipe.model) == (3, {"width": 0.5, "input_size": 32, "shortcut": False})
    with pytest.raises(InputError, match=r"s\.yaml.*epoch: unknown key"):
        merge_settings(saved("epoch: 3", "s.yaml"), [])


PICTURE = np.kron(
    np.array([[[250, 10, 10], [10, 250, 10], [9, 9, 9]], [[10, 10, 250], [99, 99, 99], [240] * 3]]),
    np.ones((16, 16, 1)),
).astype("uint8")


@pytest.mark.parametrize(
    ("mode", "name"),
    [("RGBA", "a.png"), ("P", "a.png"), ("CMYK", "a.tif"), ("CMYK", "a.jpg"), ("RGB", "ü.BMP")],
)
def test_colour_in_any_mode(mode, name):
    Image.fromarray(PICTURE).convert(mode, palette=Image.Palette.ADAPTIVE).save(name, quality=100)
    np.testing.assert_allclose(read_image(Path(name), "rgb"), PICTURE, atol=3)


@pytest.mark.parametrize("name", ["deep.png", "deep.tif"])
def test_sixteen_bit_colour_and_grey(name):
    cv2.imwrite(name, PICTURE[..., ::-1].astype("uint16") * 257)
    np.testing.assert_array_equal(read_image(Path(name), "rgb"), PICTURE)
    cv2.imwrite(name, PICTURE[..., 0].astype("uint16") * 257)
    np.testing.assert_array_equal(read_image(Path(name), "left"), PICTURE[..., [0, 0, 0]])


def test_exif_rotation():
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(PICTURE)).save("turned.jpg", exif=exif, quality=100, subsampling=0)
    np.testing.assert_allclose(read_image(Path("turned.jpg"), "rgb"), PICTURE, atol=3)


def test_depth_in_any_container():
    depth = np.arange(0, 1200, 100, dtype="uint16").reshape(3, 4)
    metres = np.where(depth > 0, depth / 1000, np.nan).astype("float32")
    np.save("d.npy", metres)
    files = {
        "d.png": (depth, "mm"),
        "d.tif": (depth * 4, 0.25),
        "f.tif": (metres, "m"),
        "3.png": (np.dstack([depth] * 3), "mm"),
    }
    for name, (pixels, unit) in (files | {"d.npy": (None, "m")}).items():
        if pixels is not None:
            cv2.imwrite(name, pixels)
        found = read_image(Path(name), "depth", unit)
        assert found.dtype == np.uint16 and (found == depth).all(), name


MILLIMETRES = np.array([[954, 401, 1203], [0, 649, 650]], "uint16")


@pytest.mark.parametrize(
    ("unit", "size", "kind"), [("m", 1000, "f4"), ("cm", 10, "f8"), (0.25, 0.25, "u2"), (0.01, 0.01, "i4")]
)
def test_a_depth_unit_counts_once_wherever_it_is_given(unit, size, kind):
    np.save("d.npy", (MILLIMETRES / size).round(6).astype(kind))
    plain, told = LivenessChecker.load("multimodal"), LivenessChecker.load("multimodal", depth_unit=unit)
    as_stored, converted = read_image("d.npy", "depth"), read_image("d.npy", "depth", unit)
    for checker, depth in [(told, as_stored), (plain, converted), (told, converted)]:
        for copy in (depth, depth.copy(), np.array(depth), np.ascontiguousarray(depth[:, ::-1])[:, ::-1]):
            assert checker.gather(depth=copy)[0]["depth"].tolist() == MILLIMETRES.tolist()


def test_undeclared_metres_are_undecided():
    shot = clip("multimodal")[0]
    np.save("d.npy", shot.images["depth"] / 1000)
    images = shot.images | {"depth": read_image("d.npy", "depth")}
    checkers = [LivenessChecker.load("multimodal", depth_unit=unit) for unit in ("mm", "m")]
    assert [checker.check(**images, box=shot.box).verdict for checker in checkers] == ["undecided", "live"]


@pytest.mark.parametrize(
    ("hole", "kind", "unit", "size"),
    [
        (65535, "u2", "mm", 1), (65535, "u2", 0.25, 0.25), (65535, "i4", 0.1, 0.1), (65535, "f4", "mm", 1),
        (65.535, "f4", "m", 1000), (np.inf, "f4", "m", 1000), (np.nan, "f8", "cm", 10), (3e38, "f4", "m", 1000),
    ],
)  # fmt: skip
def test_holes_however_marked_become_zero(hole, kind, unit, size):
    depth = np.where(MILLIMETRES > 0, (MILLIMETRES / size).round(6), hole).astype(kind)
    np.save("d.npy", depth)
    for found in (standardise("depth", depth, unit), standardise("depth", read_image("d.npy", "depth"), unit)):
        assert found.tolist() == MILLIMETRES.tolist()


@given(st.integers(1, 65535), st.booleans(), st.data())
def test_a_pgm_keeps_its_numbers_whatever_its_maximum(top, as_text, data):
    values = data.draw(st.lists(st.integers(0, min(top, 65534)), min_size=6, max_size=6))
    body = " ".join(map(str, values)).encode() if as_text else np.array(values, ">u2" if top > 255 else "u1").tobytes()
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "d.pgm")).write_bytes(b"P%d\n# a note\n3 2\n%d\n" % (2 if as_text else 5, top) + body)
        assert read_image(path, "depth").tolist() == read_image(path, "ir").tolist() == [values[:3], values[3:]]


def test_an_oversized_array_or_video_is_refused(monkeypatch):
    monkeypatch.setattr("keras_fas.io.streams.MAX_PIXELS", 1000)
    with pytest.raises(InputError, match="pixels"):
        standardise("rgb", PICTURE)
    monkeypatch.setattr("keras_fas.io.video.MAX_PIXELS", 1000)
    with pytest.raises(InputError, match="pixels"):
        read_frame(str(write_video(Path("a.mkv"), [PICTURE])), 0)


def test_bad_images_are_refused():
    Image.fromarray(PICTURE).save("colours.png")
    Image.fromarray(PICTURE).resize((400, 400)).save("whole.jpg")
    Path("cut.jpg").write_bytes(Path("whole.jpg").read_bytes()[:2000])
    Image.new("1", (9000, 9000)).save("huge.png")
    np.save("pickled.npy", np.array([{}]))
    causes = {
        "colours.png": "colour-mapped",
        "cut.jpg": "not a whole image",
        "huge.png": "pixels",
        "pickled.npy": "not a whole",
        "no.png": "not exist",
    }
    for name, cause in causes.items():
        with pytest.raises(InputError, match=f"{name}.*{cause}"):
            read_image(Path(name), "depth")


def test_a_failed_write_leaves_the_old_file(tmp_path):
    with pytest.raises(OSError), whole(path := saved("old")) as scratch:
        scratch.write_text("half")
        raise OSError
    assert [file.name for file in tmp_path.iterdir()] == [path.name] and path.read_text() == "old"


def test_force_never_replaces_a_strangers_folder(tmp_path):
    saved("precious")
    with pytest.raises(InputError, match="other files"):
        refuse_overwrite(tmp_path, True, "manifest.csv")


def test_hidden_files_count_as_a_strangers(tmp_path):
    (tmp_path / ".git").mkdir()
    with pytest.raises(InputError, match="other files"):
        refuse_overwrite(tmp_path, True, "simulated.txt")


def test_rows_may_all_stop_short_of_the_header():
    assert open_dataset(saved("rgb,depth,box\na.jpg\n")).captures[0].sources.keys() == {"rgb"}
