"""Image files."""

import io
import re
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageFile, ImageOps

from keras_fas.io.streams import MAX_PIXELS, MILLIMETRES, standardise
from keras_fas.utils.errors import InputError

IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".webp", ".pgm", ".ppm", ".npy")
_FORMATS = ("JPEG", "PNG", "TIFF", "BMP", "WEBP", "PPM")
_AS_STORED = ("L", "RGB", "I", "F", "I;16", "I;16L", "I;16B")


def _content(source: Path | bytes) -> bytes:
    return source if isinstance(source, bytes) else source.read_bytes()


def _pnm_samples(file: ImageFile.ImageFile, content: bytes) -> np.ndarray:
    """A PGM or PPM file's own numbers, which Pillow would stretch from its stated maximum to the full range."""
    codec, _, offset, arguments = file.tile[0]
    deep = file.mode == "I" or (isinstance(arguments, tuple) and arguments[-1] > 255)
    shape, kind = (file.height, file.width, len(file.getbands())), np.dtype("u2" if deep else "u1")
    if codec == "ppm_plain":
        return np.array(re.sub(rb"#.*", b"", content[offset:]).split(), kind).reshape(shape)
    return np.frombuffer(content, kind.newbyteorder(">"), np.prod(shape), offset).astype(kind).reshape(shape)


def decode_image(source: Path | bytes, measured: bool = False) -> np.ndarray:
    """`measured` is for pixels that are a sensor's readings, not shades."""
    if isinstance(source, Path) and source.suffix.lower() == ".npy":
        return np.lib.format.open_memmap(source, mode="r")
    stored = source if isinstance(source, Path) else io.BytesIO(source)
    with Image.open(stored, formats=_FORMATS) as file:
        if file.width * file.height > MAX_PIXELS:
            raise Image.DecompressionBombError
        if measured and file.format == "PPM" and file.mode in ("L", "I", "RGB"):
            return _pnm_samples(file, _content(source))
        if file.format in ("PNG", "TIFF") and file.mode in ("RGB", "RGBA"):  # Pillow would cut 16 bits to 8
            file.verify()
            content = np.frombuffer(_content(source), np.uint8)
            if (pixels := cv2.imdecode(content, cv2.IMREAD_COLOR_RGB | cv2.IMREAD_ANYDEPTH)) is None:
                raise ValueError("it cannot be decoded")
            return pixels
        ImageOps.exif_transpose(file, in_place=True)
        return np.asarray(file if file.mode in _AS_STORED else file.convert("RGB"))


def read_image(path: str | Path, stream: str = "rgb", depth_unit: str | float | None = None) -> np.ndarray:
    """An upright image: 8-bit RGB, or with `stream` "depth" or "ir", that stream at its full precision.

    Without `depth_unit`, depth keeps the file's values, for a checker that knows their unit. With it, depth
    comes in millimetres, and no checker converts it again.
    """
    image = read_stream(path, stream, depth_unit)
    converted = stream == "depth" and depth_unit is not None and image.dtype == np.uint16
    return image.view(MILLIMETRES) if converted else image


def read_stream(path: str | Path, stream: str, depth_unit: str | float | None) -> np.ndarray:
    """An image file, as `standardise` gives it."""
    try:
        pixels = decode_image(Path(path), stream in ("depth", "ir"))
    except FileNotFoundError:
        raise InputError(f"{path} does not exist. Check the path.") from None
    except Image.DecompressionBombError:
        raise InputError(f"{path} has over {MAX_PIXELS:,} pixels. Shrink it first.") from None
    except (OSError, ValueError, SyntaxError, EOFError, OverflowError) as error:
        raise InputError(f"{path} is not a whole image ({error}). Replace it with a JPEG, PNG or TIFF.") from None
    try:
        return standardise(stream, pixels, depth_unit)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def encode_image(image: np.ndarray, suffix: str, quality: int = 95) -> bytes:
    stored = cv2.cvtColor(image, cv2.COLOR_RGB2BGR) if image.ndim == 3 else image
    return cv2.imencode(suffix, stored, [cv2.IMWRITE_JPEG_QUALITY, quality] if suffix == ".jpg" else [])[1].tobytes()
