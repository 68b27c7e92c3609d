"""The spec that travels inside a model file.

A `.keras` file is a zip archive, and a `.tflite` file has one appended. Both hold the entry `kfas.json`.
"""

import io
import json
import zipfile
import zlib
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from keras_fas.faces.framing import Framing, SecondLook
from keras_fas.utils.errors import InputError, explain

if TYPE_CHECKING:
    from keras_fas.datasets.capture import Dataset

FORMAT_VERSION = 2  # raise it with each new key that changes a verdict: Kotlin skips keys that it does not know
ENTRY = "kfas.json"
MAX_MODEL_BYTES = 512 << 20
_MAX_SPEC_BYTES = 1 << 16


class VideoRule(BaseModel):
    """On video, `live` needs `frames` passing frames in a row, at most `max_gap` seconds apart."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    frames: int = Field(default=3, ge=1)
    max_gap: float = Field(default=0.5, gt=0)


class ModelSpec(Framing):
    format_version: int = FORMAT_VERSION
    architecture: str = "custom"
    threshold: float | None = None
    max_apcer: float | None = 0.01  # the rule that gave the threshold; None is the plain equal-error point
    min_threshold: float | None = None  # no refit may go lower
    video: VideoRule = VideoRule()
    protocol: str = "default"
    split_by: str = "subject"
    trained_on: str | None = None  # the data set's fingerprint
    trained_at: str | None = None  # and the digest of its place
    rehearse: bool = False  # fine-tuning must mix in simulated captures
    parameters: int | None = None
    quantization: str | None = None
    graph_bytes: int | None = None  # of a .tflite file, before the archive
    graph_crc32: int | None = None

    def replace(self, **changes: Any) -> "ModelSpec":
        return ModelSpec(**self.model_dump() | changes)

    def with_second_look(self) -> "ModelSpec":
        """With two tries at registration, the views must match a little better."""
        limits = self.limits.model_copy(update={"min_match": 0.55})
        return self.replace(second_look=SecondLook(margins=(0.82, 1.25), colour_penalty=3), limits=limits)

    def require_dataset(self, dataset: "Dataset") -> None:
        """Refuse data from another kind of camera, or with the other kind of depth."""
        try:
            self.require_kind(dataset.streams)
            if "depth" in self.streams and (kind := dataset.depth_kind()):
                self.require_depth_kind(kind)
        except InputError as error:
            raise InputError(f"{dataset.path}: {error}") from None

    def was_trained_on(self, dataset: "Dataset") -> bool:
        """Refuses the training list if it has changed, since drawing its splits again would mix them up."""
        same = dataset.fingerprint() == self.trained_on
        if not same and dataset.place() == self.trained_at and not dataset.captures[0].split:
            raise InputError(
                f"{dataset.path} has changed since this model was trained on it, so its held-out captures are "
                "unknown. Add a split column, put new captures in another manifest, or train again."
            )
        return same

    @property
    def framing(self) -> Framing:
        return Framing(**self.model_dump(include=set(Framing.model_fields)))


def check_version(stored: Any, path: Path) -> None:
    version = stored.get("format_version") if isinstance(stored, dict) else None
    if version not in range(1, FORMAT_VERSION + 1):
        raise InputError(
            f"{path} has format version {version}; this release reads 1 to {FORMAT_VERSION}. Upgrade keras-fas."
        )


def read_model_file(path: Path) -> tuple[bytes, ModelSpec | None]:
    """All of a `.keras` file or the graph of a `.tflite` file, and its spec if it has one."""
    if path.stat().st_size > MAX_MODEL_BYTES:
        raise InputError(
            f"{path} is larger than {MAX_MODEL_BYTES >> 20} MB, so it is no model of ours. Check the path."
        )
    content = path.read_bytes()
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > MAX_MODEL_BYTES:
                raise InputError(f"{path} unpacks to more than {MAX_MODEL_BYTES >> 20} MB. Check where it came from.")
            if ENTRY not in archive.namelist():
                return content, None
            with archive.open(ENTRY) as entry:
                stored = json.loads(entry.read(_MAX_SPEC_BYTES))
        check_version(stored, path)
        spec = ModelSpec.model_validate(stored | {"format_version": FORMAT_VERSION})  # versions only add keys
    except InputError:
        raise
    except ValidationError as error:
        raise InputError(f"{path} has a faulty spec ({explain(error)}). Export it again.") from None
    except (zipfile.BadZipFile, zlib.error, ValueError, NotImplementedError, RuntimeError, EOFError):
        raise InputError(f"{path} is damaged, or was not written by keras-fas. Copy or export it again.") from None
    if path.suffix.lower() == ".tflite":
        content = content[: spec.graph_bytes]
        if zlib.crc32(content) != spec.graph_crc32:
            raise InputError(f"{path} is damaged: its checksum does not match. Copy or export it again.")
    return content, spec


def with_spec(content: bytes, spec: ModelSpec, suffix: str) -> bytes:
    """The bytes of a model file: `content` from `read_model_file`, Keras or the converter, and `spec`."""
    entries = {}
    if suffix.lower() == ".tflite":
        spec = spec.replace(graph_bytes=len(content), graph_crc32=zlib.crc32(content))
    else:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            entries, content = {name: archive.read(name) for name in archive.namelist()}, b""
    file = io.BytesIO(content)
    with zipfile.ZipFile(file, "a") as archive:
        for name, data in (entries | {ENTRY: spec.model_dump_json().encode()}).items():
            archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED if entries else zipfile.ZIP_STORED)
    return file.getvalue()
