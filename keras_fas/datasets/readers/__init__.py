"""One reader to a source. Each takes a folder and gives its captures, or None if the folder is not its kind."""

from collections.abc import Callable
from pathlib import Path

from keras_fas.datasets.capture import Capture, Dataset
from keras_fas.datasets.readers import casia_surf, cefa, manifest, slnet_videos
from keras_fas.datasets.readers.options import ReadOptions
from keras_fas.io.tables import without_collection
from keras_fas.utils.errors import InputError

__all__ = ["ReadOptions", "open_dataset"]

READERS: dict[str, Callable[[Path, ReadOptions], list[Capture] | None]] = {
    "manifest": manifest.read_folder,
    "CASIA-SURF (all six species)": casia_surf.read_flex_modal,
    "CASIA-SURF (current release)": casia_surf.read_release,
    "CASIA-SURF (challenge)": casia_surf.read_challenge,
    "CeFA (current release)": cefa.read_release,
    "CeFA (challenge)": cefa.read_challenge,
    "SLNet videos": slnet_videos.read,
}


@without_collection()
def open_dataset(path: Path | str, options: ReadOptions | None = None) -> Dataset:
    """Open a manifest, a data set's list, a folder with `manifest.csv`, or a known data set's root or parent."""
    path, options = Path(path), options or ReadOptions()
    if not path.exists():
        raise InputError(f"{path} does not exist. Give a manifest or a data set's folder.")
    if path.is_file():
        for reader in (cefa.read_list, casia_surf.read_list):
            if path.suffix.lower() == ".txt" and (captures := reader(path, options)):
                return Dataset(path, "list", captures)
        return Dataset(path, "manifest", manifest.read(path, options))
    found = _recognise([path], options) or _recognise(sorted(filter(Path.is_dir, path.glob("[!.]*"))), options)
    if len(found) > 1:
        raise InputError(f"{path} holds several data sets. Name one: {', '.join(str(one.path) for one in found)}.")
    if not found:
        raise InputError(f"{path} has no manifest.csv and is no known data set ({', '.join(list(READERS)[1:])}).")
    return found[0]


def _recognise(folders: list[Path], options: ReadOptions) -> list[Dataset]:
    found = []
    for folder in folders:
        for layout, reader in READERS.items():
            if captures := reader(folder, options):
                found.append(Dataset(folder, layout, captures))
                break
    return found
