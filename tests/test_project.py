"""The import rules, the packaging and the manual."""

import ast
import re
import shlex
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from helpers import ROOT, clip

from keras_fas.io.images import encode_image

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# What each folder must never import. Data runs from faces, through datasets and evaluation, to training.
FORBIDDEN = {
    "keras_fas": ["kfas_cli", "kfas_recipes", "kfas_export", "typer"],
    "mobile_export/kfas_export": ["kfas_cli", "kfas_recipes", "typer"],
    "recipes": ["kfas_cli", "typer"],
    "keras_fas/layers": ["tensorflow", "keras.src", "keras_fas.models"],
    "keras_fas/models": ["tensorflow", "keras.src", "keras_fas.training", "keras_fas.inference.loading"],
    "keras_fas/io": ["keras", "tensorflow", "keras_fas.faces", "keras_fas.datasets", "keras_fas.inference"],
    "keras_fas/utils": ["tensorflow", "keras_fas.io", "keras_fas.faces", "keras_fas.datasets"],
    "keras_fas/faces": [
        "keras",
        "tensorflow",
        "keras_fas.datasets",
        "keras_fas.inference",
        "keras_fas.simulation",
    ],
    "keras_fas/datasets": [
        "tensorflow",
        "keras_fas.evaluation",
        "keras_fas.training",
        "keras_fas.inference",
    ],
    "keras_fas/simulation": ["keras", "tensorflow", "keras_fas.datasets"],
    "keras_fas/evaluation": ["keras", "tensorflow", "keras_fas.training"],
    "keras_fas/inference": ["tensorflow", "keras_fas.training", "keras_fas.evaluation"],
    "cli": ["keras", "tensorflow", "numpy", "cv2"],
}


@pytest.mark.parametrize("folder", FORBIDDEN)
def test_imports_run_one_way(folder):
    for path in (ROOT / folder).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                names = [f"{getattr(node, 'module', '')}.{alias.name}.".lstrip(".") for alias in node.names]
                assert not [name for name in names for bad in FORBIDDEN[folder] if name.startswith(f"{bad}.")], path


@pytest.fixture
def pictures():
    files = {
        f"{name}.{'jpg' if image.ndim == 3 else 'png'}": image
        for kind in ("stereo", "multimodal")
        for name, image in clip(kind)[0].images.items()
    }
    for name, image in files.items():
        Path(name).write_bytes(encode_image(image, name[-4:]))


@pytest.mark.parametrize(
    "command", ["--help", "--version", "metrics s.csv", "predict stereo --left left.jpg --right right.jpg"]
)
def test_light_commands_never_import_tensorflow_and_make_no_noise(command, pictures):
    Path("s.csv").write_text("label,score\nlive,1\nattack,0\n")
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "kfas_cli", *command.split()],
        capture_output=True,
        text=True,
    )
    assert (
        done.returncode == 0
        and done.stdout
        and not re.search(r"\| +(tensorflow|keras|numba|dlib)$", done.stderr, re.MULTILINE)
    )
    assert all(line.startswith("import time:") for line in done.stderr.splitlines())


def test_every_package_is_listed_for_the_wheel():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    homes = {
        ROOT: "keras_fas",
        ROOT / "cli": "kfas_cli",
        ROOT / "mobile_export": "kfas_export",
        ROOT / "recipes": "kfas_recipes",
    }
    found = {
        ".".join(path.parent.relative_to(home).parts)
        for home, top in homes.items()
        for path in (home / top).rglob("__init__.py")
    }
    assert set(listed) == found | {"kfas_export.android"}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_manuals_links_lead_somewhere_and_its_commands_parse(page):
    from typer.main import get_command

    from kfas_cli.main import app

    text, commands = page.read_text(), get_command(app).commands
    for link in re.findall(r"\]\((?!http)([^)#]+)", text):
        assert (page.parent / link).exists(), link
    for line in re.findall(r"^kfas (.*)", text.replace("\\\n", ""), re.MULTILINE):
        name, *arguments = shlex.split(line, comments=True)
        assert commands[name].make_context(name, arguments).params


@pytest.mark.xdist_group("simulated")
@pytest.mark.parametrize(
    "page", [page for page in PAGES if "```python" in page.read_text()], ids=lambda page: page.name
)
def test_the_manuals_python_runs(page, pictures, stereo_data, monkeypatch):
    """A block that starts with a comment naming a file is saved as that file; the others run in order."""
    monkeypatch.syspath_prepend(Path.cwd())
    Path("data").symlink_to(stereo_data)
    names = {}
    for code in re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL):
        if named := re.match(r"# (\w+\.py)\n", code):
            Path(named[1]).write_text(code)
        else:
            exec(code, names)
    assert names["result"].score is not None and (page.name == "extending.md" or names["result"].verdict == "live")
