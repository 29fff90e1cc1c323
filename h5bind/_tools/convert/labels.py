"""The label file, which gives images their order, labels, splits and further values."""

from __future__ import annotations

import os
import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import PurePosixPath
from typing import Any

from numpy.typing import NDArray

from h5bind import string_dtype
from h5bind._tools.convert.csv.cells import MISSING, plain_numbers, shown
from h5bind._tools.convert.csv.columns import Column, decimal_marks
from h5bind._tools.convert.csv.header import Outline, used_width
from h5bind._tools.convert.csv.records import DelimitedFile
from h5bind._tools.convert.csv.rows import blocks_of
from h5bind._tools.convert.csv.table import named_columns
from h5bind._tools.convert.job import Job
from h5bind._tools.convert.samples import Listing, Sample, as_classes, is_image

ROLES = ("filename", "label", "split")
_OWN_DATASETS = ("images", "labels", "filenames", ".")


def from_label_file(job: Job, path: str, files: list[str]) -> Listing:
    file = DelimitedFile(path, job.table, job.notes.append)
    outline, places = _find_header(file, job.columns)
    rows = {
        line: cells
        for _, lines, columns in blocks_of(file, outline)
        for line, cells in zip(lines, zip(*columns, strict=True), strict=True)
    }
    header = (outline.names or [])[: outline.width]
    is_text = any(it.lower() in ("label", header[places["label"]].lower()) for it in job.table.text)
    # `--text label` means the labels, whatever their column is called.
    file.options = replace(job.table, text=[name for name in job.table.text if name in header])
    columns = named_columns(file, header)
    listing = _with_labels(job, file, _samples(job, file, rows, places, files), is_text)
    _note_likenesses(file, "splits", [(it.split, it.line) for it in listing.samples])
    further = {place: it for place, it in enumerate(columns) if place not in places.values()}
    lines = [sample.line for sample in listing.samples]
    cells = {it: [rows[line][place] for line in lines] for place, it in further.items()}
    return listing._replace(columns=_as_datasets(file, outline, cells, lines))


def _samples(
    job: Job,
    file: DelimitedFile,
    rows: dict[int, tuple[str, ...]],
    places: dict[str, int],
    files: list[str],
) -> list[Sample]:
    """Match rows with files, and report what has no partner."""
    path, find = file.path, _finder(job.source, files)
    samples: dict[str, Sample] = {}
    listed, repeats = set(), []
    for line, cells in rows.items():
        name, label, split = (cells[places[role]] if role in places else "" for role in ROLES)
        label, split = (unicodedata.normalize("NFC", text) for text in (label, split.lower()))
        if split and not re.fullmatch(r"\w[\w .-]*", split):
            raise file.error(line, f"{shown(split)} cannot be the name of a split's group")
        found = find(name)
        listed.update(found)
        if len(found) > 1:
            complaint = f"{shown(name)} could be {found[0]} or {found[1]}: give its whole path"
            raise file.error(line, complaint)
        if not found:
            cause = f"line {line} of {path} names no file in {job.source}"
            job.left_out.append((name or "a row", cause))
        elif not label or label in job.table.missing:
            job.left_out.append((found[0], f"line {line} of {path} has no label"))
        elif "split" in places and not split:
            job.left_out.append((found[0], f"line {line} of {path} has no split"))
        else:
            earlier = samples.setdefault(found[0], Sample(found[0], split, label, line))
            if (earlier.split, earlier.label) != (split, label):
                raise file.error(
                    line,
                    f"{shown(name)} has another label or split on line {earlier.line}: pass "
                    f"--skip {line} or --skip {earlier.line}",
                )
            pairs = enumerate(zip(cells, rows[earlier.line], strict=True))
            if any(now != before for at, (now, before) in pairs if at not in places.values()):
                repeats.append((line, name))
    if repeats:
        line, name = repeats[0]
        remark = "each image keeps those of its first row"
        file.note(line, f"{shown(name)} comes again with other values; {remark}")
    for name in files:
        if name not in listed and is_image(name):
            job.left_out.append((name, f"it is not in {path}"))
    return list(samples.values())


def _with_labels(job: Job, file: DelimitedFile, samples: list[Sample], is_text: bool) -> Listing:
    """Labels that are all numbers stay as they are, and any others are the names of classes."""
    mark = job.table.decimal or "."
    gaps = {*plain_numbers(job.table.missing, mark)}
    given = [
        sample
        for sample in samples
        if sample.label not in MISSING and gaps.isdisjoint(plain_numbers([sample.label], mark))
    ]
    column = Column("label", file, is_text=is_text)
    cells, lines = [sample.label for sample in given], [sample.line for sample in given]
    column.watch(cells, lines)
    column.settle(decimal_marks([column]))
    if given and column.dtype != string_dtype():
        # Only among numbers: among names, "None" or "?" could be a class.
        for sample in sorted({*samples} - {*given}, key=lambda sample: sample.line):
            job.left_out.append((sample.path, f"line {sample.line} of {file.path} has no label"))
        labels = column.convert(cells, lines)
        _note_merged(file, labels.tolist(), given)
        # pandas writes 1.0 for 1 in a column that has a gap.
        if labels.dtype.kind == "f" and (abs(labels) < 2**53).all() and not (labels % 1).any():
            labels = labels.astype("i8")
        return Listing(given, labels)
    _note_likenesses(file, "classes", [(sample.label, sample.line) for sample in samples])
    return as_classes(samples)


def _note_merged(file: DelimitedFile, numbers: list[Any], samples: list[Sample]) -> None:
    """Point out codes that are one number, as 1.1 and 1.10 are. 1 and 1.0 are meant to be."""
    firsts: dict[Any, Sample] = {}
    for number, sample in zip(numbers, samples, strict=True):
        first = firsts.setdefault(number, sample)
        short, long = sorted([first.label.lower(), sample.label.lower()], key=len)
        if long not in (short, f"{short}.0", f"{short},0"):
            both = f"{shown(sample.label)} and {shown(first.label)} (line {first.line})"
            file.note(sample.line, f"{both} are one number; --text label keeps them two classes")
            return


def _note_likenesses(file: DelimitedFile, what: str, uses: list[tuple[str, int]]) -> None:
    """Point out names that may be one, spelled in two ways."""
    spellings: dict[str, tuple[str, int]] = {}
    for name, line in dict(reversed(uses)).items():
        likeness = unicodedata.normalize("NFKC", name).casefold().rstrip(".")
        other, its_line = spellings.setdefault(likeness, (name, line))
        if other != name and not (len(likeness) == 1 and likeness.isalpha()):
            both = f"{shown(other)} and {shown(name)} (line {line})"
            file.note(its_line, f"{both} are kept as two {what}")


def _as_datasets(
    file: DelimitedFile, outline: Outline, cells: dict[Column, list[str]], lines: Sequence[int]
) -> list[tuple[str, NDArray[Any]]]:
    """Return the values of further columns, under names that a group can hold."""
    for column, its_cells in cells.items():
        column.watch(its_cells, lines)
    marks, datasets = decimal_marks(cells), []
    taken = {*_OWN_DATASETS, *(column.name for column in cells)}
    for column, its_cells in cells.items():
        if column.is_blank and column.name not in (outline.names or ()):
            continue
        try:
            column.settle(marks)
        except ValueError as doubt:  # which is no reason to go without the images
            file.report(f"{doubt}; the column {shown(column.name)} is kept as text")
        if (name := column.name) in _OWN_DATASETS or "/" in name:
            name = name.replace("/", "_")
            while name in taken:
                name += "_"
            taken.add(name)
            file.note(outline.first_line - 1, f"{shown(column.name)} is kept as {shown(name)}")
        datasets.append((name, column.convert(its_cells, lines)))
    return datasets


def _find_header(file: DelimitedFile, chosen: dict[str, str]) -> tuple[Outline, dict[str, int]]:
    """Return the table's outline, and the columns of the file name, the label and the split."""

    def loosely(name: str) -> str:
        return re.sub(r"[\W_]", "", unicodedata.normalize("NFC", name).lower()).removesuffix("s")

    comments: dict[int, str] = {}
    rows = file.sample(comments.__setitem__)
    commented = [(line, file.split(text.lstrip("# "))) for line, text in comments.items()]
    wanted = {role: chosen.get(role, role) for role in ROLES}
    needed = [role for role in ROLES if role != "split" or role in chosen]
    for line, cells in rows + commented:
        names = list(map(loosely, cells))
        places = {
            role: cells.index(name) if chosen.get(role) in cells else names.index(loosely(name))
            for role, name in wanted.items()
            if loosely(name) in names
        }
        if places.keys() >= {*needed} and file.options.header in (None, line):
            if "split" not in needed and list(places.values()).count(places.get("split", -1)) > 1:
                del places["split"]  # it is named for another role
            return Outline(
                max(used_width(cells), *(at + 1 for at in places.values())), line + 1, cells
            ), places
    line, cells = rows[0] if rows else (1, [])
    raise file.error(
        line,
        f"there must be a header with the columns {' and '.join(map(wanted.__getitem__, needed))}, "
        f"not {shown(file.delimiter.join(cells))}; --filename-column, --label-column and "
        "--split-column name others",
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
        if is_image(path):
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
