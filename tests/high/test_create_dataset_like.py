"""`create_dataset_like` keeps every filter that its options do not replace."""

import hdf5plugin
import numpy as np
import pytest

from h5bind import h5p, h5t, h5z

VALUES = np.linspace(0, 9, 4000, dtype="f4").reshape(40, 100)
GZIP, SHUFFLE, CHECKSUM = h5z.FILTER_DEFLATE, h5z.FILTER_SHUFFLE, h5z.FILTER_FLETCHER32

COMPRESSIONS = {
    "lzf": "lzf",
    "bitshuffle": hdf5plugin.Bitshuffle(cname="zstd", clevel=7),
    "blosc": hdf5plugin.Blosc("zstd", 7),
    "blosc2": hdf5plugin.Blosc2("zstd", 7),
    "bzip2": hdf5plugin.BZip2(3),
    "lz4": hdf5plugin.LZ4(1024),
    "sperr": hdf5plugin.Sperr(rate=8, missing_value_mode=1),
    "sz": hdf5plugin.SZ(absolute=0.01),
    "sz3": hdf5plugin.SZ3(absolute=0.01),
    "zfp": hdf5plugin.Zfp(),
    "zfp rate": hdf5plugin.Zfp(rate=9.5),
    "zfp precision": hdf5plugin.Zfp(precision=11),
    "zfp accuracy": hdf5plugin.Zfp(accuracy=0.01),
    "zfp reversible": hdf5plugin.Zfp(reversible=True),
    "zfp expert": hdf5plugin.Zfp(minbits=3, maxbits=900, maxprec=20, minexp=-12),
} | ({"szip": "szip"} if h5z.filter_avail(h5z.FILTER_SZIP) else {})


def filters_of(dataset):
    dcpl = dataset.id.get_create_plist()
    return [dcpl.get_filter(index)[:3] for index in range(dcpl.get_nfilters())]


@pytest.mark.parametrize("changes", [{}, {"dtype": "f8", "chunks": (10, 50)}], ids=str)
@pytest.mark.parametrize("compression", COMPRESSIONS.values(), ids=COMPRESSIONS)
def test_any_compression_is_as_if_asked_for_anew(file, compression, changes):
    options = {"shape": VALUES.shape, "dtype": "f4", "chunks": (20, 100)}
    model = file.create_dataset("model", compression=compression, **options)
    like = file.create_dataset_like("like", model, **changes)
    fresh = file.create_dataset("fresh", compression=compression, **options | changes)
    assert filters_of(like) == filters_of(fresh) != []


@pytest.fixture
def unusual(file):
    """Its checksum comes first, and its compression is mandatory."""
    dcpl = h5p.create(h5p.DATASET_CREATE)
    dcpl.set_fletcher32()
    dcpl.set_shuffle()
    dcpl.set_filter(GZIP, h5z.FLAG_MANDATORY, (7,))
    return file.create_dataset("unusual", data=VALUES, chunks=(20, 100), dcpl=dcpl)


@pytest.mark.parametrize("same", [{}, {"compression": "gzip"}, {"shuffle": True}, {"chunks": None}])
def test_order_and_flags_are_kept(file, unusual, same):
    like = file.create_dataset_like("like", unusual, data=VALUES, **same)
    assert filters_of(like) == filters_of(unusual)
    assert np.array_equal(like, VALUES)


@pytest.mark.parametrize(
    ("options", "numbers", "level"),
    [
        ({"shuffle": False}, (CHECKSUM, GZIP), 7),
        ({"fletcher32": False, "compression_opts": 2}, (SHUFFLE, GZIP), 2),
        ({"compression": None}, (CHECKSUM, SHUFFLE), None),
        ({"compression": "lzf"}, (CHECKSUM, SHUFFLE, h5z.FILTER_LZF), None),
        ({"fletcher32": False, "scaleoffset": 2}, (h5z.FILTER_SCALEOFFSET, SHUFFLE, GZIP), 7),
    ],
)
def test_an_option_replaces_its_own_filter_only(file, unusual, options, numbers, level):
    like = file.create_dataset_like("like", unusual, **options)
    assert (like.filter_ids, like.compression_opts) == (numbers, level)


def test_options_add_filters_in_the_usual_order_and_replace_a_plugin(file):
    model = file.create_dataset("model", data=VALUES, compression="bzip2")
    more = file.create_dataset_like("more", model, fletcher32=True, shuffle=True)
    assert more.filter_ids == (SHUFFLE, 307, CHECKSUM)
    assert file.create_dataset_like("other", model, compression="gzip").filter_ids == (GZIP,)
    assert filters_of(file.create_dataset_like("fast", model, compression_opts=(1,)))[0][2] == (1,)


def test_scaleoffset_follows_the_dtype_and_takes_no_checksum(file):
    model = file.create_dataset("model", data=VALUES, scaleoffset=3)
    assert filters_of(file.create_dataset_like("like", model)) == filters_of(model)
    whole = file.create_dataset_like("whole", model, dtype="i4")
    assert filters_of(whole)[0][2][:2] == (h5z.SO_INT, 3)
    with pytest.raises(ValueError, match="fletcher32 cannot"):
        file.create_dataset_like("checked", model, fletcher32=True)


def test_nbit_keeps_the_precision_that_it_packs_by(file):
    narrow = h5t.STD_U16LE.copy()
    narrow.set_precision(5)
    dcpl = h5p.create(h5p.DATASET_CREATE)
    dcpl.set_filter(h5z.FILTER_NBIT, h5z.FLAG_OPTIONAL)
    model = file.create_dataset("model", (32,), narrow, chunks=(32,), dcpl=dcpl)
    like = file.create_dataset_like("like", model, data=np.arange(32))
    assert filters_of(like) == filters_of(model)
    assert like[:].tolist() == list(range(32)) and like.id.get_storage_size() < 32


def test_a_missing_filter_is_named_or_allowed(file):
    unknown = {"compression": 300, "compression_opts": (1, 2), "allow_unknown_filter": True}
    model = file.create_dataset("model", (4,), "i4", **unknown)
    with pytest.raises(ValueError, match="filter number: 300"):
        file.create_dataset_like("like", model)
    like = file.create_dataset_like("like", model, allow_unknown_filter=True)
    assert filters_of(like) == filters_of(model)
