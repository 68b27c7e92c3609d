"""Films every clip of one subject."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from keras_fas.simulation.instruments import INSTRUMENTS
from keras_fas.simulation.instruments.stage import Stage
from keras_fas.simulation.people import Assets, Person
from keras_fas.simulation.rigs import RIGS, Shot

DEFAULT_SIZE = (224, 224)


@dataclass(frozen=True)
class Take:
    species: str
    clip: str
    frame: int
    skin_tone: int
    shot: Shot


@dataclass(frozen=True)
class Studio:
    """`clips` names the species of each clip, `live` included. A seed and a subject fix every pixel."""

    kind: str
    clips: Sequence[str]
    frames: int = 1
    seed: int = 0
    size: tuple[int, int] = DEFAULT_SIZE
    artefacts: bool = True
    assets: Assets = field(default_factory=lambda: Assets([]))

    def film(self, subject: int) -> Iterator[Take]:
        rng = np.random.default_rng([self.seed, subject])
        person, attacker = Person(rng, self.assets), Person(rng, self.assets)
        stage = Stage(rng, person, attacker, self.artefacts)
        for number, species in enumerate(self.clips):
            figure = INSTRUMENTS[species](stage)
            room = (person, attacker)[rng.integers(2)].room
            for frame, shot in enumerate(RIGS[self.kind](rng, figure, room, self.size, self.frames)):
                yield Take(species, f"{number:02d}-{species}", frame, person.tone + 1, shot)
