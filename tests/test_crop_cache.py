"""Damaged bytes in the crop cache are never read as pixels or reasons."""

from dataclasses import replace

import numpy as np
import pytest

from keras_fas import InputError
from keras_fas.datasets.crops import prepare
from keras_fas.datasets.readers import open_dataset
from keras_fas.faces.boxes import Box
from keras_fas.faces.cropping import Cropper
from keras_fas.faces.framing import Framing


@pytest.fixture
def crop(multimodal_data, tmp_path, monkeypatch):
    monkeypatch.setenv("KFAS_CACHE", str(tmp_path))
    captures = open_dataset(multimodal_data).captures[:4]
    captures[3] = replace(captures[3], boxes={"rgb": Box(0, 0, 5, 5)})
    return lambda: prepare(captures, Cropper(Framing.for_looking(["rgb", "depth"])))


def seen(crops):
    return crops.reasons, [pixels.tobytes() for pixels in crops.stored(crops.usable).values()]


def spoil(crops, start, junk):
    with crops.store.path.open("rb+") as file:
        file.seek(start)
        file.write(junk)


@pytest.mark.parametrize("place", ["pixels", "reason", "header", "schema", "page", "end"])
def test_damage_is_noticed_and_cropped_again(crop, place, capsys):
    right, content = seen(crops := crop()), crops.store.path.read_bytes()
    pixels = crops.stored([0])["rgb"].tobytes()[6000:6040]
    starts = {"pixels": content.index(pixels), "reason": content.rindex(b"too small"), "header": 0, "page": 32768}
    if place == "end":
        crops.store.path.write_bytes(content[: len(content) // 2])
    else:
        spoil(crops, starts.get(place, content.index(b"pixels")), b"\xff\x01junk")
    assert seen(crop()) == right and "damaged" in capsys.readouterr().err
    assert seen(crop()) == right and not capsys.readouterr().err


def test_junk_in_the_files_structure_changes_no_crop(crop):
    right, content = seen(crops := crop()), crops.store.path.read_bytes()
    rng = np.random.default_rng(0)
    for page in rng.integers(len(content) // 32768, size=30):
        crops.store.path.write_bytes(content)
        spoil(crops, (page * 32768 + rng.integers(-30, 30)) % len(content), rng.bytes(2))
        assert seen(crop()) == right


def test_only_its_owner_may_read_the_cache(crop):
    assert crop().store.path.stat().st_mode & 0o777 == 0o600


def test_damage_during_a_run_is_an_error(crop):
    crops = crop()
    spoil(crops, crops.store.path.read_bytes().index(crops.stored([0])["rgb"].tobytes()[6000:6040]), b"junk")
    crops.store.open()  # as a new worker does
    with pytest.raises(InputError, match="damaged"):
        crops.read([0])
