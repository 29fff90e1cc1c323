"""What is measured of the work from the field, and the target for it."""

from functools import partial

import numpy as np

import peers
from field import jobs, package_jobs
from field.jobs import read_frames, write_frames
from jobs import iterate
from rows import SIZE_LIMIT, Peer, Row, RowSet

# fmt: off
FIELD = RowSet("Jobs from the field", target=2.9, repeats=5, system_repeats=3, rows=[
    Row("frames-bitshuffle", "Read 240 detector frames, bitshuffle-LZ4",
        partial(read_frames, codec="bitshuffle"), 2.3),
    Row("frames-blosc", "Read them in Blosc", partial(read_frames, codec="blosc"), 2),
    Row("frames-blosc2", "Read them in Blosc2", partial(read_frames, codec="blosc2"), 2.4),
    Row("frames-lz4", "Read them in LZ4", partial(read_frames, codec="lz4"), 1.7),
    Row("frames-szip", "Read 48 of them in szip",
        partial(read_frames, codec="szip", count=48), 1.8),
    Row("frames-write-bitshuffle", "Write 160 frames, bitshuffle-LZ4",
        partial(write_frames, codec="bitshuffle"), 2, SIZE_LIMIT),
    Row("frames-write-blosc2", "Write them in Blosc2",
        partial(write_frames, codec="blosc2"), 1.9, SIZE_LIMIT),
    Row("scale-offset", "Read a field in scale-offset and gzip", jobs.scale_offset, 3.5),
    Row("virtual", "Read a virtual dataset over eight gzip files", jobs.virtual, 4),
    Row("swmr-read", "Read gzip with swmr=True", jobs.swmr_read, 4),
    Row("swmr-append", "Append and flush gzip frames under SWMR", jobs.swmr_append, 4, SIZE_LIMIT),
    Row("file-object", "Read gzip from a file object", jobs.file_object, 4),
    Row("strings-write", "Write 1,000,000 strings", jobs.write_strings, 2.5),
    Row("strings-writable", "Read them in mode r+", jobs.read_strings_writable, 3.5),
    Row("ragged-read", "Read 300,000 ragged rows", jobs.read_ragged, 4),
    Row("ragged-write", "Write them", jobs.write_ragged, 1.8),
    Row("records", "Read 750,000 records with a string", jobs.read_records, 3),
    Row("iterate", "for row in ds, over 100,000 rows", iterate, 15),
    Row("small-files", "Open 400 small files and read each", jobs.small_files, 3.5),
    Row("append-flush", "Append a gzip row and flush, 1,500 times", jobs.append_and_flush, 1.8),
    Row("anndata-write", "anndata: write 4,000 cells, gzip",
        package_jobs.anndata_write, 4.5, SIZE_LIMIT),
    Row("anndata-read", "anndata: read 10,000 cells", package_jobs.anndata_read, 3.5),
    Row("anndata-backed", "anndata: 1,500 random rows, backed", package_jobs.anndata_backed, 2.5),
    Row("xarray-write", "xarray with h5netcdf: write 47 MB, gzip",
        package_jobs.xarray_write, 4.5, SIZE_LIMIT),
    Row("xarray-read", "xarray with h5netcdf: read 124 MB", package_jobs.xarray_read, 3.5),
    Row("pynwb-write", "pynwb: write 150 series", package_jobs.pynwb_write, 1.4),
    Row("pynwb-read", "pynwb: read them", package_jobs.pynwb_read, 1.9),
])

_BLOSC2_READS = [
    Row("blosc2-whole", "Read 240 frames in Blosc2",
        partial(read_frames, codec="blosc2", key=np.s_[:])),
    Row("blosc2-sliced", "Read a region of 200×200 from each",
        partial(read_frames, codec="blosc2", key=np.s_[:, 400:600, 400:600])),
]
# fmt: on

BLOSC2_PEERS = [
    Peer(row, library, None, read)
    for row in _BLOSC2_READS
    for library, read in [("b2h5py", peers.b2h5py_read), ("tables", peers.tables_read)]
]
