"""The pictures that collages are made of: portraits, renderings, and photographs without faces."""

from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from keras_fas.faces.boxes import Box, restyle
from keras_fas.io.images import IMAGE_SUFFIXES, read_image
from keras_fas.io.tables import read_table
from keras_fas.simulation import props
from keras_fas.simulation.assets import load_assets
from keras_fas.simulation.geometry import Figure, Mesh, rotation
from keras_fas.simulation.instruments import INSTRUMENTS
from keras_fas.simulation.instruments.stage import Stage
from keras_fas.simulation.patterns import clutter, log_uniform
from keras_fas.simulation.people import Person
from keras_fas.simulation.raster import Lighting, render
from keras_fas.simulation.rigs import aim, face_square
from keras_fas.simulation.sensors import ColourSensor, DepthSensor
from keras_fas.utils.errors import InputError
from keras_fas.utils.parallel import ordered_map
from keras_fas.utils.progress import track

POINTS = ("right_eye", "left_eye", "nose", "mouth_right", "mouth_left")
SEEDS = {"train": 31, "dev": 32}  # of the simulated subjects
_SIZE = (192, 192)
_SHOWN = ("print", "bent", "outline", "mobile", "tablet", "cut", "cut-nose", "wrapped")


@dataclass
class Picture:
    """`face` has eight points: the box's centre, the middles of its right and lower edges, and the five `POINTS`."""

    image: np.ndarray
    face: np.ndarray | None = None


@dataclass
class Album:
    """Grey or depth pictures, in groups that are drawn equally often."""

    faces: dict[str, list[Picture]] = field(default_factory=dict)
    others: dict[str, list[Picture]] = field(default_factory=dict)

    def add(self, group: str, picture: Picture) -> None:
        (self.others if picture.face is None else self.faces).setdefault(group, []).append(picture)


def _outline(box: Box, points: np.ndarray) -> np.ndarray:
    return np.vstack([box.centre + np.array([[0, 0], [box.width, 0], [0, box.height]]) / 2, points.reshape(5, 2)])


def _grey(colour: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(colour, cv2.COLOR_RGB2GRAY)


def add_scenes(album: Album, folder: Path, split: str) -> None:
    """Each portrait, in grey and in red, which is nearest to infrared; and again with its face covered by the rest."""
    numbers = ["x", "y", "w", "h", *(f"{point}_{axis}" for point in POINTS for axis in "xy")]
    table = read_table(folder / "faces.csv", ["file", *numbers])
    table.require("file", *numbers)
    rows = zip(table.columns["file"], np.transpose([table.numbers(name) for name in numbers]), strict=True)
    for number, (name, row) in enumerate(rows):
        if (number % 10 == 0) != (split == "dev"):
            continue
        colour, box = read_image(folder / name), Box(*row[:4])
        grey, face = _grey(colour), _outline(box, row[4:])
        album.add("grey portraits", Picture(grey, face))
        album.add("portraits", Picture(colour[..., number % 2].copy(), face))
        if abs(face[5, 0] - face[3:5, 0].mean()) > 0.3 * abs(face[4, 0] - face[3, 0]):
            album.add("turned portraits", Picture(grey, face))
        if box.side < 0.5 * min(grey.shape):
            cover = cv2.ellipse(np.zeros(grey.shape, np.float32), (box.centre, box.grown(1.2)[2:], 0), 1, -1)
            rest = np.roll(grey, [side // 2 for side in grey.shape], (0, 1))
            cover = cv2.blur(cover, (9, 9))
            album.add("portraits", Picture(cv2.blendLinear(rest, grey, cover, 1 - cover)))


def add_backgrounds(album: Album, folder: Path, split: str) -> None:
    files = sorted(path for path in folder.glob("[!.]*") if path.suffix.lower() in IMAGE_SUFFIXES)
    if len(files) < 6:
        raise InputError(
            f"{folder} holds {len(files)} images. Give --backgrounds at least 6 photographs without faces."
        )
    for number, path in enumerate(files):
        if (number % 6 == 0) == (split == "dev"):
            grey = _grey(read_image(path))
            scale = min(1024 / max(grey.shape), 1)
            album.add("photographs", Picture(cv2.resize(grey, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)))


def dressed(rng: np.random.Generator, person: Person) -> Figure:
    """Out to half profile, and often with a cap, a mask, a hand or a board."""
    head = person.head(rng)
    head = head.plus(props.cap(rng) if rng.random() < 0.15 else [])
    head = head.plus([props.surgical_mask(rng)] if rng.random() < 0.12 else [])
    figure = head.moved(rotation(*np.clip(rng.normal(0, [27, 14, 6]), -60, 60))).plus([person.shoulders(rng)])
    if rng.random() < 0.2:
        angle, reach = rng.uniform(-0.4, np.pi + 0.4), rng.uniform(115, 170)
        figure = figure.plus(_hand(rng, person, [reach * np.cos(angle), reach * np.sin(angle), rng.uniform(-90, 20)]))
    if rng.random() < 0.12:
        figure = figure.plus([props.board(rng, *face_square(figure.keypoints), np.array([0, 0, -600]))])
    return figure


def _hand(rng: np.random.Generator, person: Person, place: list[float]) -> list[Mesh]:
    turn = rotation(*rng.normal(0, [35, 20, 50]))
    return [mesh.at(mesh.vertices @ turn.T + place) for mesh in props.hand(rng, person.texture[160, 195])]


def _faceless(stage: Stage) -> Figure:
    """Hands, boards, lumps, a torso or a bare sheet, where a face might be."""
    rng, person = stage.rng, stage.person
    meshes, style = [], rng.random()
    if style < 0.3:
        return INSTRUMENTS["object" if style < 0.2 else "bent"](replace(stage, artefacts=False))  # nobody behind it
    for _ in range(rng.integers(1, 7)):
        place, shape = [*rng.normal(0, 90, 2), rng.uniform(-50, 250)], rng.random()
        if shape < 0.35:
            meshes += _hand(rng, person, place)
        elif shape < 0.7:
            meshes.append(props.board(rng, np.array(place), rng.uniform(60, 300), np.array([0, 0, -600])))
        else:
            meshes.append(props.ellipsoid(place, [log_uniform(rng, 15, 220) for _ in range(3)], clutter(rng, 96)))
    return Figure(meshes, person.head(rng).keypoints)


def _film(portraits: Path | None, heads: Path | None, split: str, subject: int) -> list[tuple[str, Picture]]:
    """One subject, live and on an instrument, and scenes without a face. Each picture comes with its stream."""
    rng, assets = np.random.default_rng([SEEDS[split], subject]), load_assets(portraits, heads, split)
    stage, pictures = Stage(rng, person := Person(rng, assets), person), []
    for shown in ("live", "live", "live", "live", _SHOWN[subject % len(_SHOWN)], "none", "none"):
        figure = dressed(rng, person) if shown == "live" else _faceless(stage) if shown == "none" else None
        figure, distance = figure or INSTRUMENTS[shown](stage), log_uniform(rng, 250, 2200)
        camera = aim(rng, figure, np.array([0, 0, -distance]), _SIZE)
        camera = replace(camera, focal=camera.focal * rng.uniform(0.6, 1))
        camera = camera.framing(figure.keypoints[:4].mean(0), np.array(_SIZE) * [0.5, 0.45])
        wall = props.wall(rng, clutter(rng, 128), log_uniform(rng, 200, 3000), distance)
        seen = render([*figure.meshes, wall], camera, Lighting.random(rng))
        depth, infrared = (
            cv2.resize(image, _SIZE, interpolation=cv2.INTER_NEAREST_EXACT)
            for image in DepthSensor.random(rng).read(rng, seen)
        )
        points = camera.project(figure.keypoints)[:, :2] + 0.5
        centre, side = face_square(points)
        face = _outline(
            restyle(Box(centre[0] - side / 2, centre[1] - side / 2, side, side), "yunet"), points[[0, 1, 6, 2, 3]]
        )
        infrared = cv2.convertScaleAbs(infrared, alpha=255 / (np.percentile(infrared, rng.uniform(97, 100)) + 1))
        views = [("colour", _grey(ColourSensor.random(rng).read(rng, seen))), ("ir", infrared), ("depth", depth)]
        if shown == "none":  # a ball that wears a face, or a print, is faceless only in depth
            views = views[2:] if len(figure.meshes[0].texture) > 256 else views
        elif shown != "live":
            views = views[:1] if shown in ("mobile", "tablet") else views[:2]
        pictures += [(name, Picture(image, None if shown == "none" else face)) for name, image in views]
    return pictures


def add_renderings(
    albums: dict[str, Album], portraits: Path | None, heads: Path | None, split: str, count: int
) -> None:
    for pictures in track(ordered_map(partial(_film, portraits, heads, split), range(count), 8), "Simulating", count):
        for stream, picture in pictures:
            albums["depth" if stream == "depth" else "picture"].add(stream, picture)
