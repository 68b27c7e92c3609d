"""Writing a simulated data set with its manifest."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from keras_fas.io.files import refuse_overwrite, whole
from keras_fas.io.images import encode_image
from keras_fas.io.streams import MULTIMODAL, STEREO, STREAMS
from keras_fas.io.tables import read_table, write_table
from keras_fas.simulation.assets import load_assets
from keras_fas.simulation.instruments import ALL_SPECIES, INSTRUMENTS, PAPER_SPECIES
from keras_fas.simulation.studio import DEFAULT_SIZE, Studio
from keras_fas.utils.errors import InputError, choose
from keras_fas.utils.parallel import ordered_map
from keras_fas.utils.progress import track

MARKER = "simulated.txt"  # tells a simulated data set, which --force may replace, from a recorded one
_WRITTEN = re.compile(rf"manifest\.csv|{MARKER}|sim\d+-\d{{5,}}/[\w-]+-\d{{3,}}-(left|right|rgb|depth|ir)\.(jpg|png)")


def species_named(kind: str, names: str) -> Sequence[str]:
    """Read `all`, `paper`, or species with commas between."""
    groups = {"all": ALL_SPECIES, "paper": PAPER_SPECIES}
    return (
        choose("kind of camera", kind, groups[names])
        if names in groups
        else [name.strip() for name in names.split(",")]
    )


def _refuse_own_rows(manifest: Path) -> None:
    if manifest.exists():
        table = read_table(manifest, (*STREAMS, "origin"))
        for index, origin in enumerate(table.column("origin")):
            if origin != "simulated":
                raise table.fault(index, "this capture is not simulated, and would be lost. Choose another folder.")


@dataclass(frozen=True)
class Simulation:
    """Each subject gets one clip of each species, and `live_clips` live ones (default: half as many).

    `held_out` gives the numbers of dev and test subjects (default: 15% each). With `half_plain`, every
    other subject, or every other `lineup` (see `Studio`), goes without `portraits` and `heads`. A live capture
    in a lineup is listed again as a `mismatch`, with the left view of each other member.
    """

    kind: str
    subjects: int = 60
    frames: int = 2
    seed: int = 0
    species: Sequence[str] = ()
    live_clips: int | None = None
    held_out: tuple[int, int] | None = None
    size: tuple[int, int] = DEFAULT_SIZE
    artefacts: bool = True
    portraits: Path | None = None
    heads: Path | None = None
    half_plain: bool = False
    lineup: int = 1
    families: bool = False

    def _held_out(self) -> tuple[int, int]:
        usual = max(round(0.15 * self.subjects), int(self.subjects >= 3))
        return self.held_out or (usual, usual)

    def split_of(self, subject: int) -> str:
        dev, test = self._held_out()
        return "test" if subject < test else "dev" if subject < test + dev else "train"

    def studio(self, split: str) -> Studio:
        every = choose("kind of camera", self.kind, ALL_SPECIES)
        species = self.species or every
        for name in species:
            choose("species", name, INSTRUMENTS)
        live = (len(species) + 1) // 2 if self.live_clips is None else self.live_clips
        assets = load_assets(self.portraits, self.heads, split)
        return Studio(
            self.kind,
            ["live"] * live + list(species),
            self.frames,
            self.seed,
            self.size,
            self.artefacts,
            assets,
            self.lineup,
            self.families,
        )

    def write(self, out: Path, force: bool = False) -> Path:
        """Render everything into the folder `out`, and return its manifest."""
        refuse_overwrite(out, force, MARKER)
        _refuse_own_rows(out / "manifest.csv")
        if min(self.subjects, self.frames) < 1 or self.seed < 0 or not 96 <= min(self.size) <= max(self.size) <= 2048:
            raise InputError("Subjects and frames must be at least 1, the seed at least 0, and sides 96 to 2048 px.")
        counts = (self.subjects, *self._held_out())
        if self.lineup != 1 and (self.kind != "stereo" or self.lineup < 1 or any(n % self.lineup for n in counts)):
            raise InputError(f"Lineups of {self.lineup} need stereo, and a whole number of them in each split.")
        self.studio("train")
        streams = STEREO if self.kind == "stereo" else MULTIMODAL
        with whole(out, _WRITTEN.fullmatch) as folder:
            done = ordered_map(partial(self._write_subject, folder.resolve()), range(self.subjects), chunk=8)
            rows = (row for subject in track(done, "Simulating", self.subjects) for row in subject)
            header = (*streams, "box", "label", "attack", "subject", "clip", "split", "skin_tone", "origin")
            write_table(folder / "manifest.csv", header, rows)
            (folder / MARKER).write_text(f"kfas simulate {self.kind}, seed {self.seed}. No real person is shown.\n")
        return out / "manifest.csv"

    def _name(self, subject: int) -> str:
        return f"sim{self.seed}-{subject:05d}"

    def _write_subject(self, folder: Path, number: int) -> list[list[object]]:
        split, subject = self.split_of(number), self._name(number)
        (folder / subject).mkdir(parents=True)
        rows: list[list[object]] = []
        source = replace(self, portraits=None, heads=None) if self.half_plain and number // self.lineup % 2 else self
        first = number - number % self.lineup
        others = [self._name(other) for other in range(first, first + self.lineup) if other != number]
        for take in source.studio(split).film(number):
            names = []
            for stream, image in take.shot.images.items():
                suffix = ".jpg" if image.ndim == 3 else ".png"
                names.append(f"{subject}/{take.clip}-{take.frame:03d}-{stream}{suffix}")
                (folder / names[-1]).write_bytes(encode_image(image, suffix, take.shot.quality))
            label, species = ("live", "") if take.species == "live" else ("attack", take.species)
            box, clip, rest = str(take.shot.box), f"{subject}/{take.clip}", (split, take.skin_tone, "simulated")
            rows.append([*names, box, label, species, subject, clip, *rest])
            for other in others if take.species == "live" else ():
                views = names[0].replace(subject, other), *names[1:]
                rows.append([*views, box, "attack", "mismatch", subject, f"{clip}-{other}", *rest])
        return rows
