"""From a folder of images to datasets for training."""

from __future__ import annotations

import os
import stat
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from h5bind import File, get_num_threads, string_dtype
from h5bind._tools.convert.job import Job
from h5bind._tools.convert.labels import Sample, list_samples
from h5bind._tools.extras import needs_extra
from h5bind._tools.text import counted, describe_error

Pixels = NDArray[np.uint8]

# Whatever a file is called, Pillow would try every format, one of them through Ghostscript.
_FORMATS = ("BMP", "GIF", "JPEG", "PNG", "PPM", "TIFF", "WEBP")
_CHUNK_BYTES = 256 << 10
_MOST_THREADS = 8  # each holds a whole photograph


class _Decoded(NamedTuple):
    pixels: Pixels
    has_more_frames: bool


def from_folder(job: Job, file: File) -> None:
    with needs_extra("images", "Reading images"):
        import PIL.Image  # noqa: F401
    samples, labels, classes = list_samples(job)
    top = file.require_group(job.dataset or "/")
    kept: dict[str, list[int]] = {}
    first: tuple[str, tuple[int, ...]] | None = None
    stacks: list[str] = []

    for index, decoding in enumerate(_decode_all(job, samples)):
        sample = samples[index]
        job.progress(index, len(samples))
        try:
            pixels, has_more_frames = decoding.result()
        except Exception as error:  # decoders raise many kinds
            job.left_out.append((sample.path, f"it cannot be read: {_cause(error)}"))
            continue
        if has_more_frames:
            stacks.append(sample.path)
        first = first or (sample.path, pixels.shape)
        if pixels.shape != first[1]:
            raise ValueError(
                f"{sample.path} is {_dimensions(pixels.shape)}, but {first[0]} is "
                f"{_dimensions(first[1])}: pass --size, such as --size 224x224"
            )
        chunks = (max(_CHUNK_BYTES // pixels.nbytes, 1), *pixels.shape)
        if sample.split not in kept:
            group = top.require_group(sample.split or ".")
            group.append("images", pixels, chunks=chunks, **job.storage(pixels.dtype))
        else:
            top[sample.split or "."]["images"].append(pixels)
        kept.setdefault(sample.split, []).append(index)

    if not kept:
        first_cause = "".join(f" ({what}: {why})" for what, why in job.left_out[:1])
        raise ValueError(f"{job.source} has no image that could be converted{first_cause}")
    if stacks:
        others = f" and of {counted(len(stacks) - 1, 'other file')}" * (len(stacks) > 1)
        job.notes.append(f"{job.source}: only the first frame of {stacks[0]}{others} is kept")
    for split, indices in kept.items():
        group = top[split or "."]
        job.record(group["images"])
        if labels is not None:
            job.record(group.create_dataset("labels", data=labels[indices]))
        names = [os.fsencode(samples[index].path) for index in indices]
        job.record(group.create_dataset("filenames", data=names, dtype=string_dtype()))
    if classes is not None:
        names = [name.encode("utf-8", "surrogateescape") for name in classes]
        top.attrs.create("classes", names, dtype=string_dtype())


def _dimensions(shape: tuple[int, ...]) -> str:
    return f"{shape[1]}x{shape[0]}"


def _cause(error: Exception) -> str:
    from PIL import UnidentifiedImageError

    if isinstance(error, UnidentifiedImageError):
        return "it is not an image in a known format"
    return getattr(error, "strerror", None) or describe_error(error)


def _decode_all(job: Job, samples: list[Sample]) -> Iterator[Future[_Decoded]]:
    """Yield in order, while threads work a few images ahead."""
    threads = min(get_num_threads(), _MOST_THREADS)
    ahead: deque[Future[_Decoded]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        for sample in samples:
            ahead.append(pool.submit(_decode, os.path.join(job.source, sample.path), job.size))
            if len(ahead) > 2 * threads:
                yield ahead.popleft()
        yield from ahead


def _decode(path: str, size: tuple[int, int] | None) -> _Decoded:
    """Return an image upright, in 8-bit RGB, with white behind what is transparent."""
    from PIL import Image, ImageOps

    if not stat.S_ISREG(os.stat(path).st_mode):
        raise OSError("it is not a regular file")
    with Image.open(path, formats=_FORMATS) as opened:
        # A camera's JPEG, which Pillow calls MPO, has previews for further frames.
        has_more_frames = opened.format != "MPO" and getattr(opened, "is_animated", False)
        if size is not None:  # JPEG can be decoded at a fraction of its size, much sooner
            opened.draft(None, (2 * max(size),) * 2)
        ImageOps.exif_transpose(opened, in_place=True)
        image: Any = opened
        if image.mode.startswith(("I", "F")):
            image = Image.fromarray(_eight_bits(np.asarray(image)))
        if image.has_transparency_data:
            white = Image.new("RGBA", image.size, "white")
            image = Image.alpha_composite(white, image.convert("RGBA"))
        if image.mode != "RGB":
            image = image.convert("RGB")
        if size is not None:
            image = image.resize(size, Image.Resampling.BICUBIC)
        return _Decoded(np.asarray(image), has_more_frames)


def _eight_bits(levels: NDArray[Any]) -> Pixels:
    """Scale 16-bit grey, which Pillow would clip."""
    if levels.dtype.kind == "f" or levels.min() < 0 or levels.max() > 0xFFFF:
        raise ValueError("its pixels are floats or 32-bit integers, which have no set range")
    return np.asarray(levels >> 8, np.uint8)
