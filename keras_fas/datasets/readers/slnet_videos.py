"""SLNet's paired videos, named like `subject_1/Subject_1_real_rightcam_highdef.flv`."""

import re
from collections import defaultdict
from itertools import count
from pathlib import Path

from keras_fas.datasets.capture import Capture, Source
from keras_fas.datasets.readers.options import ReadOptions, evenly
from keras_fas.io.pairing import paired
from keras_fas.io.streams import STEREO
from keras_fas.io.video import VIDEO_SUFFIXES, frame_times
from keras_fas.utils.errors import InputError

_NAME = re.compile(r"subject_(\d+)_(real|print|cut|mobile|tablet)_(left|right)cam(.*)", re.IGNORECASE)
_TEST_SHARE = 10 / 50


def read(folder: Path, options: ReadOptions) -> list[Capture]:
    """Subjects under `train` or `test` folders stay there. Otherwise the last fifth, by number, are the test."""
    clips: dict[tuple[int, str, str], dict[str, Path]] = defaultdict(dict)
    for pattern in ("[Ss]ubject_*/*", "[Tt]rain*/[Ss]ubject_*/*", "[Tt]est*/[Ss]ubject_*/*"):
        for path in folder.resolve().glob(pattern):
            if (name := _NAME.fullmatch(path.stem)) and path.suffix.lower() in VIDEO_SUFFIXES:
                clips[int(name[1]), name[2].lower(), name[4].lower()][name[3].lower()] = path
    subjects = sorted({subject for subject, _, _ in clips})
    tested = subjects[len(subjects) - max(round(_TEST_SHARE * len(subjects)), 1) :]
    captures = []
    for (subject, species, quality), views in sorted(clips.items()):
        some = next(iter(views.values()))
        if len(views) != 2:
            raise InputError(f"{some} has no video from the other camera. Add it, or remove this one.")
        above = some.parent.parent
        test = subject in tested if above == folder.resolve() else above.name.lower().startswith("test")
        paths = {name: str(views[name]) for name in STEREO}
        moments = list(paired({name: zip(frame_times(path), count()) for name, path in paths.items()}))
        for index in evenly(len(moments), options.frames_per_clip):
            time, frames = moments[index]
            captures.append(Capture(
                {name: Source(paths[name], frames[name]) for name in STEREO}, f"{some} at {time:.2f} s",
                species == "real", "" if species == "real" else species, f"subject_{subject}",
                f"subject_{subject}/{species}{quality}", "test" if test else "train",
            ))  # fmt: skip
    return captures
