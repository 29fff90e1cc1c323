"""The first set's rows, one for one. Only the mean and the gzip write have targets."""

from pathlib import Path
from typing import Any

import numpy as np

import jobs
from data import GZIP_FIELD, scaled, sorted_sample
from measure import Job
from rows import SIZE_LIMIT, Row, RowSet
from varied.data import FIELD_CHUNKS, PHOTO, photos, rounded_field, sentences, table

GZIP = GZIP_FIELD | {"chunks": FIELD_CHUNKS}
TABLE_CHUNKS = (5000, 10)


def _random_rows(path: Path, scale: float, **storage: Any) -> Job:
    rows = sorted_sample(len(table(scale)), scaled(30_000, scale))
    return jobs.reading(path, table(scale), rows, **storage)


def _creating(path: Path, scale: float) -> Job:
    arrays = np.random.default_rng(44).integers(1000, size=(scaled(3000, scale), 40, 25))
    return jobs.creating(path, arrays)


# fmt: off
VARIED = RowSet("Everyday jobs on other data", target=7, repeats=5, system_repeats=3, rows=[
    Row("varied-gzip-read", "Read a 47 MB field rounded to two decimals, gzip",
        lambda path, scale: jobs.reading(path, rounded_field(scale), **GZIP)),
    Row("varied-gzip-write", "Write it",
        lambda path, scale: jobs.writing(path, rounded_field(scale), **GZIP), 9, SIZE_LIMIT),
    Row("varied-lzf-read", "Read it in LZF",
        lambda path, scale: jobs.reading(
            path, rounded_field(scale), **GZIP | {"compression": "lzf"})),
    Row("varied-grow-images", "Append 600 photos one by one, gzip",
        lambda path, scale: jobs.appending(
            path, photos(scaled(600, scale)), chunks=(10, *PHOTO), compression="gzip"),
        largest_file=SIZE_LIMIT),
    Row("varied-epoch", "Read 600 photos in shuffled batches, gzip",
        lambda path, scale: jobs.batching(path, photos(scaled(600, scale, 2)), 2, size=50)),
    Row("varied-rows", "30,000 random rows of a 1,500,000×10 float64 table", _random_rows),
    Row("varied-rows-chunked", "The same in chunks of 5,000×10",
        lambda path, scale: _random_rows(path, scale, chunks=TABLE_CHUNKS)),
    Row("varied-strided", "ds[::3, 1::4] on the chunked table",
        lambda path, scale: jobs.reading(
            path, table(scale), np.s_[::3, 1::4], chunks=TABLE_CHUNKS)),
    Row("varied-row-loop", "ds[i] for 50,000 random rows",
        lambda path, scale: jobs.looping(path, table(scale), scaled(50_000, scale))),
    Row("varied-append-rows", "Append 10,000 rows one by one",
        lambda path, scale: jobs.appending(
            path, table(scale)[: scaled(10_000, scale)], chunks=TABLE_CHUNKS)),
    Row("varied-create", "Create 3,000 datasets of 8 KB with two attributes", _creating),
    Row("varied-walk", "Walk them, reading everything",
        lambda path, scale: jobs.walking(_creating(path, scale))),
    Row("varied-strings", "Read 300,000 sentences",
        lambda path, scale: jobs.reading_strings(path, sentences(scaled(300_000, scale)))),
    Row("varied-plain-read", "Read the 120 MB table, contiguous",
        lambda path, scale: jobs.reading(path, table(scale))),
    Row("varied-plain-write", "Write it", lambda path, scale: jobs.writing(path, table(scale))),
])
# fmt: on
