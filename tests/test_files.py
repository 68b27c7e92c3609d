"""Tables, settings and images as users bring them."""

import tempfile
from pathlib import Path

import cv2
import numpy as np
import pytest
from helpers import rows_of
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from keras_fas import InputError
from keras_fas.datasets.readers import ReadOptions, open_dataset
from keras_fas.evaluation.scores import Scores
from keras_fas.faces.boxes import Box
from keras_fas.io.files import refuse_overwrite, whole
from keras_fas.io.images import read_image
from keras_fas.io.tables import read_table, write_table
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
    ],
)
def test_ambiguous_score_files_name_the_cause(text, message):
    with pytest.raises(InputError, match=message):
        Scores.read(saved(text))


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
