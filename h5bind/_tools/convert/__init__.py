"""Converting between HDF5 and NumPy's files, Parquet, tables in text, and folders of images."""

from __future__ import annotations

import errno
import os
import stat
from collections.abc import Callable
from pathlib import Path

from h5bind import File, is_hdf5
from h5bind._tools.convert import exporting, images, importing, parquet
from h5bind._tools.convert.job import Job
from h5bind._tools.foreign import foreign_note
from h5bind._tools.inputs import is_url, open_input
from h5bind._tools.lossless import require_lossless
from h5bind._tools.multipart import find_multipart
from h5bind._tools.output import whole_output

_EXPORTS: dict[str, Callable[[Job, File, Path], None]] = {
    ".npy": exporting.to_npy,
    ".npz": exporting.to_npz,
    ".parquet": parquet.to_parquet,
    **dict.fromkeys(exporting.DELIMITERS, exporting.to_text),
}
# HDF5 goes by many endings, but whoever types one of these expects another format.
_OTHER_FORMATS = (
    *(".json", ".ods", ".feather", ".xls", ".xlsx", ".zarr", ".mat", ".pkl", ".pt"),
    *(".jpg", ".jpeg", ".png", ".tif", ".tiff", ".gz", ".tar", ".zip"),
)


def source_kind(path: str) -> str:
    """Return "hdf5", "npy", "npz", "parquet", "images" or "text", by content where that tells."""
    if is_url(path):
        return "hdf5"  # of the formats, only this one is read from a URL
    if find_multipart(path) is not None:
        return "hdf5"
    mode = os.stat(path).st_mode
    if stat.S_ISDIR(mode):
        if Path(path).suffix.lower() == ".parquet":
            raise ValueError(f"{path} is a folder: convert the Parquet files in it one by one")
        return "images"
    if not stat.S_ISREG(mode):
        raise OSError(errno.EINVAL, "Not a regular file, and convert reads its input twice", path)
    with open(path, "rb") as file:
        start = file.read(6)
    suffix = Path(path).suffix.lower()
    if start == b"\x93NUMPY":
        return "npy"
    if start.startswith(b"PK") and suffix == ".npz":
        return "npz"
    if is_hdf5(path) or suffix in (".h5", ".hdf5", ".hdf", ".he5", ".nc"):
        return "hdf5"  # if it is not, opening it will say what it is
    if parquet.is_parquet(path):
        return "parquet"
    if suffix in (".npy", ".npz", ".parquet"):
        return suffix[1:]
    if start.startswith((b"PK\3\4", b"\xd0\xcf\x11\xe0")):
        raise ValueError(f"{path} is a workbook or an archive, not text: export it as CSV")
    if start.startswith(b"\x1f\x8b"):
        raise ValueError(f"{path} is compressed with gzip: unpack it first")
    return "text"


def target_kind(path: str) -> str:
    """Return "npy", "npz", "parquet", "text" or "hdf5", by the ending of the name."""
    suffix = Path(path).suffix.lower()
    return (
        "text" if suffix in exporting.DELIMITERS else suffix[1:] if suffix in _EXPORTS else "hdf5"
    )


def convert(job: Job) -> None:
    """Write `job.target` whole or not at all, and record in the job what it holds."""
    kind = source_kind(job.source)
    export = _EXPORTS.get(Path(job.target).suffix.lower())
    if is_url(job.source):
        if export is None:
            raise ValueError(
                f"From a URL, only HDF5 is converted, and {job.target} must end in one of "
                f"{', '.join(_EXPORTS)}: download other formats first"
            )
    else:
        job.refuse_to_replace(job.source, "the source")
    if job.labels is not None:
        job.refuse_to_replace(job.labels, "the label file")
    if kind == "hdf5":
        with open_input(job.source) as file:
            if export is None:
                raise ValueError(
                    f"{job.target} must end in one of {', '.join(_EXPORTS)}; from HDF5 to HDF5, "
                    "use h5bind repack"
                )
            if note := foreign_note(file):
                job.notes.append(f"{job.source}: {note}")
            try:
                with whole_output(job.target, overwrite=job.overwrite) as draft:
                    export(job, file, draft)
            except ValueError as error:
                if note is None:
                    raise
                raise ValueError(f"{error}. {note}") from error
        return

    if export is not None:
        raise ValueError(f"One of {job.source} and {job.target} must be an HDF5 file")
    if Path(job.target).suffix.lower() in _OTHER_FORMATS:
        raise ValueError(f"{job.target} would be an HDF5 file, whatever its ending: name it .h5")
    require_lossless(job.compression, job.level)
    fill = {
        "npy": importing.from_npy,
        "npz": importing.from_npz,
        "parquet": parquet.from_parquet,
        "text": importing.from_text,
        "images": images.from_folder,
    }[kind]
    with (
        whole_output(job.target, overwrite=job.overwrite) as draft,
        File(draft, "w", transactional=False) as file,
    ):
        fill(job, file)
