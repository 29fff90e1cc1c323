"""Which images of a folder there are, and the label and split of each."""

from __future__ import annotations

import os
import re
import unicodedata
from collections.abc import Callable
from pathlib import PurePosixPath
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from h5bind import string_dtype
from h5bind._tools.convert.job import Job
from h5bind._tools.tables.cells import MISSING, plain_numbers
from h5bind._tools.tables.columns import Column, settle_types
from h5bind._tools.tables.header import Outline, used_width
from h5bind._tools.tables.options import TableError, shown
from h5bind._tools.tables.records import TextFile
from h5bind._tools.tables.table import rows_of

_SUFFIXES = (
    *(".bmp", ".gif", ".jfif", ".jpeg", ".jpg", ".pbm", ".pgm", ".png", ".pnm", ".ppm"),
    *(".tif", ".tiff", ".webp"),
    *(".avif", ".dcm", ".heic", ".heif", ".jp2", ".jxl"),  # not readable, but to be reported
)
_SPLIT_FOLDERS = {"train", "training", "val", "valid", "validation", "test", "testing"}
_FOLDER_NUMBER = re.compile("0|-?[1-9][0-9]{0,17}")  # as in a table, 007 is a name


class Sample(NamedTuple):
    path: str  # from the folder, with slashes
    split: str = ""
    label: str = ""
    line: int = 0


class Listing(NamedTuple):
    samples: list[Sample]
    labels: NDArray[Any] | None = None  # one for each sample
    classes: list[str] | None = None  # what the labels stand for, unless they were numbers


def list_samples(job: Job) -> Listing:
    files = _files_in(job)
    if job.labels is not None:
        return _from_label_file(job, job.labels, files)
    samples = []
    for path in filter(_is_image, files):
        folders = path.split("/")[:-1]
        split = folders.pop(0) if folders and folders[0].lower() in _SPLIT_FOLDERS else ""
        samples.append(Sample(path, split.lower(), folders[0] if folders else ""))
    if not all(sample.split for sample in samples):
        if any(sample.split for sample in samples):
            stray = next(sample.path for sample in samples if not sample.split)
            job.notes.append(
                f"{job.source}: there are no splits, since {stray} is in no folder such as train, "
                "val or test; --labels can name others"
            )
        samples = [Sample(path, "", path.rpartition("/")[0].split("/")[0]) for path, *_ in samples]
    if all(_FOLDER_NUMBER.fullmatch(sample.label) for sample in samples):
        return Listing(samples, np.array([int(sample.label) for sample in samples], "i8"))
    if all(sample.label for sample in samples):
        return _as_classes(samples)
    if any(sample.label for sample in samples):
        bare = next(sample.path for sample in samples if not sample.label)
        job.notes.append(f"{job.source}: there are no labels, since {bare} is in no class's folder")
    return Listing(samples)


def _is_image(path: str) -> bool:
    return path.lower().endswith(_SUFFIXES)


def _files_in(job: Job) -> list[str]:
    """List the files that are not hidden, following links to folders unless they lead in a ring."""
    files = []
    pending: list[tuple[str, frozenset[str]]] = [("", frozenset())]
    while pending:
        prefix, above = pending.pop()
        folder = os.path.realpath(os.path.join(job.source, prefix))
        if folder in above:
            continue
        try:
            entries = [entry for entry in os.scandir(folder) if not entry.name.startswith(".")]
        except OSError as error:
            job.left_out.append((prefix or job.source, str(error.strerror)))
            continue
        for entry in entries:
            if entry.is_dir():
                pending.append((f"{prefix}{entry.name}/", above | {folder}))
            else:
                files.append(prefix + entry.name)
    return sorted(files)


def _as_classes(samples: list[Sample]) -> Listing:
    classes = sorted({sample.label for sample in samples})
    numbers = {name: number for number, name in enumerate(classes)}
    return Listing(samples, np.array([numbers[sample.label] for sample in samples], "i8"), classes)


def _from_label_file(job: Job, path: str, files: list[str]) -> Listing:
    file = TextFile(path, job.table, job.notes.append)
    outline, places = _find_header(file)
    find = _finder(job.source, files)
    samples: dict[str, Sample] = {}
    listed = set()
    for line, cells in rows_of(file, outline):
        name, label, split = (cells[place] if place is not None else "" for place in places)
        label, split = unicodedata.normalize("NFC", label), split.lower()
        if places[2] is not None and split and not re.fullmatch(r"\w[\w .-]*", split):
            raise TableError(path, line, f"{shown(split)} cannot be the name of a split's group")
        found = find(name)
        listed.update(found)
        if len(found) > 1:
            complaint = f"{shown(name)} could be {found[0]} or {found[1]}: give its whole path"
            raise TableError(path, line, complaint)
        if not found:
            cause = f"line {line} of {path} names no file in {job.source}"
            job.left_out.append((name or "a row", cause))
        elif not label or label in job.table.missing:
            job.left_out.append((found[0], f"line {line} of {path} has no label"))
        elif places[2] is not None and not split:
            job.left_out.append((found[0], f"line {line} of {path} has no split"))
        else:
            earlier = samples.setdefault(found[0], Sample(found[0], split, label, line))
            if (earlier.split, earlier.label) != (split, label):
                raise TableError(
                    path,
                    line,
                    f"{shown(name)} has another label or split on line {earlier.line}: pass "
                    f"--skip {line} or --skip {earlier.line}",
                )
    for name in files:
        if name not in listed and _is_image(name):
            job.left_out.append((name, f"it is not in {path}"))
    return _with_labels(job, file, list(samples.values()))


def _with_labels(job: Job, file: TextFile, samples: list[Sample]) -> Listing:
    """Labels that are all numbers stay as they are, and any others are the names of classes."""
    mark = job.table.decimal or "."
    gaps = {*plain_numbers(job.table.missing, mark)}
    given = [
        sample
        for sample in samples
        if sample.label not in MISSING and gaps.isdisjoint(plain_numbers([sample.label], mark))
    ]
    column = Column("label", job.table, is_text="label" in map(str.lower, job.table.text))
    cells = [sample.label for sample in given]
    column.watch(cells, [sample.line for sample in given])
    settle_types(file.path, file.delimiter, [column], job.notes.append)
    if given and column.dtype != string_dtype():
        # Only among numbers: among names, "None" or "?" could be a class.
        for sample in sorted({*samples} - {*given}, key=lambda sample: sample.line):
            job.left_out.append((sample.path, f"line {sample.line} of {file.path} has no label"))
        labels = column.convert(cells)
        # pandas writes 1.0 for 1 in a column that has a gap.
        if labels.dtype.kind == "f" and (abs(labels) < 2**53).all() and not (labels % 1).any():
            labels = labels.astype("i8")
        return Listing(given, labels)
    spellings: dict[str, Sample] = {}
    for sample in {sample.label: sample for sample in reversed(samples)}.values():
        likeness = unicodedata.normalize("NFKC", sample.label).casefold().rstrip(".")
        other = spellings.setdefault(likeness, sample)
        if other is not sample and not (len(likeness) == 1 and likeness.isalpha()):
            job.notes.append(
                f"{file.path}, line {other.line}: {shown(other.label)} and "
                f"{shown(sample.label)} (line {sample.line}) are kept as two classes"
            )
    return _as_classes(samples)


def _find_header(file: TextFile) -> tuple[Outline, list[int | None]]:
    """Return the table's outline, and the columns of the file name, the label and the split."""
    comments: dict[int, str] = {}
    rows = file.sample(comments.__setitem__)
    commented = [(line, file.split(text.lstrip("# "))) for line, text in comments.items()]
    for line, cells in rows + commented:
        names = [re.sub(r"[\W_]", "", cell.lower()).removesuffix("s") for cell in cells]
        if {"filename", "label"} <= set(names) and file.options.header in (None, line):
            wanted = ("filename", "label", "split")
            places = [names.index(name) if name in names else None for name in wanted]
            return Outline(used_width(cells), line + 1, cells), places
    line, cells = rows[0] if rows else (1, [])
    raise TableError(
        file.path,
        line,
        "there must be a header with the columns filename, label and optionally split, not "
        + shown(file.delimiter.join(cells)),
    )


def _finder(folder: str, files: list[str]) -> Callable[[str], list[str]]:
    """Return a function that looks a name up among the files, so nothing else is ever opened."""

    def folded(name: str) -> str:
        return unicodedata.normalize("NFC", name.replace("\\", "/")).casefold()

    exact = set(files)
    by_path: dict[str, list[str]] = {}
    by_part: dict[str, list[str]] = {}
    for path in files:
        key = PurePosixPath(folded(path))
        by_path.setdefault(str(key), []).append(path)
        if _is_image(path):
            for part in {key.name, key.stem, str(key.with_suffix(""))}:
                by_part.setdefault(part, []).append(path)
    whole = os.path.abspath(folder)
    prefixes = [folded(start) + "/" for start in (whole, os.path.basename(whole))]

    def find(name: str) -> list[str]:
        if name in exact:
            return [name]
        key = str(PurePosixPath(folded(name)))
        for candidate in (key, *(key.removeprefix(prefix) for prefix in prefixes)):
            if candidate in by_path:
                return by_path[candidate]
        return by_part.get(key, [])

    return find
