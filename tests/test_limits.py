"""Oversized, damaged and unsafe input, given to a process whose memory and processor time are capped."""

import json
import struct
import subprocess
import sys
import zipfile
import zlib
from pathlib import Path

import keras
import pytest
from conftest import Outcome

from keras_fas.inference.loading import find_model
from keras_fas.inference.spec import read_model_file, with_spec

CAPPED = """
import resource
resource.setrlimit(resource.RLIMIT_DATA, (2 << 30, 2 << 30))
resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
from kfas_cli.main import main
main()
"""
GOOD = find_model("stereo").read_bytes()
GRAPH, SPEC = read_model_file(find_model("stereo"))


def capped(*arguments):
    done = subprocess.run([sys.executable, "-c", CAPPED, *map(str, arguments)], capture_output=True, text=True)
    return Outcome(done.returncode, done.stdout, done.stderr)


def sparse(path):
    with open(path, "wb") as file:
        file.truncate(3 << 30)


def zip_bomb(path):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as bomb:
        bomb.writestr("config.json", bytes(513 << 20))


def saved_with(layer):
    return lambda path: keras.Sequential([keras.Input((4,)), layer()]).save(path)


def declared_huge(path):
    saved_with(lambda: keras.layers.Dense(1))("small.keras")
    with zipfile.ZipFile("small.keras") as small, zipfile.ZipFile(path, "w") as huge:
        config = json.loads(small.read("config.json"))
        config["config"]["layers"][1]["config"]["units"] = 10**9
        huge.writestr("config.json", json.dumps(config))
        huge.writestr("model.weights.h5", small.read("model.weights.h5"))


MODELS = {
    "cut.tflite": (GOOD[:5000], "damaged"),
    "flipped.tflite": (GOOD[:9000] + bytes([GOOD[9000] ^ 1]) + GOOD[9001:], "checksum"),
    "bare.tflite": (GRAPH, "not written by keras-fas"),
    "newer.tflite": (with_spec(GRAPH, SPEC.replace(format_version=99), ".tflite"), "Upgrade"),
    "large.tflite": (sparse, "larger than 512 MB"),
    "junk.keras": (b"junk", "damaged"),
    "bomb.keras": (zip_bomb, "unpacks"),
    "huge.keras": (declared_huge, "declares over 512 MB"),
    "lambda.keras": (saved_with(lambda: keras.layers.Lambda(lambda x: x)), "Lambda"),
    "foreign.keras": (saved_with(lambda: keras.layers.Dense(1)), "not a liveness model"),
}


@pytest.mark.parametrize("name", MODELS)
def test_a_bad_model_is_refused(name):
    content, cause = MODELS[name]
    content(name) if callable(content) else Path(name).write_bytes(content)
    assert capped("predict", name, "--left", "a.png", "--right", "b.png").refused(name, cause)


@pytest.mark.parametrize("side", [9000, 60000])
def test_an_oversized_image_is_refused_before_it_is_decoded(side):
    chunks = [b"IHDR" + struct.pack(">IIBBBBB", side, side, 16, 2, 0, 0, 0), b"IDAT" + zlib.compress(b"\0"), b"IEND"]
    framed = (struct.pack(">I", len(one) - 4) + one + struct.pack(">I", zlib.crc32(one)) for one in chunks)
    Path("huge.png").write_bytes(b"\x89PNG\r\n\x1a\n" + b"".join(framed))
    assert capped("predict", "stereo", "--left", "huge.png", "--right", "huge.png").refused("huge.png", "pixels")


def test_oversized_tables_are_refused():
    sparse("large.csv")
    assert capped("metrics", "large.csv", "--threshold", 0).refused("large.csv", "1024 MB")
    Path("long.csv").write_text("label,score\n" + "live,1\n" * 5_000_001)
    assert capped("metrics", "long.csv", "--threshold", 0).refused("long.csv", "5,000,000")
