"""Variable-length strings that h5bind takes from the global heap itself."""

import h5py
import numpy as np
import pytest
from support.strategies import FEATURES, engine_switched, route

import h5bind

WORDS = ["", "a", "eight ch", "crème brûlée", "日本語", "x" * 70]
STRINGS = np.array([f"{WORDS[n % 6]}{n if n % 5 else ''}" for n in range(6000)], object)
TEXT = h5py.string_dtype()


def store(path, values=STRINGS, file_options=None, **options):
    with h5py.File(path, "w", **(file_options or {})) as file:
        file.create_dataset("d", data=values, dtype=TEXT, **options)


@pytest.mark.parametrize(
    "file_options", [{}, {"userblock_size": 1024}, {"libver": ("v110", "v110")}]
)
@pytest.mark.parametrize(
    "options",
    [{}, {"chunks": (7, 30)}, {"compression": "gzip" if FEATURES["libdeflate"] else "lzf"}],
)
@pytest.mark.parametrize("key", [..., np.s_[::-1, 3:], np.s_[[50, 2, 2, 49, 3]]])
def test_selections(path, file_options, options, key):
    values = STRINGS.reshape(60, 100)
    store(path, values, file_options, **options)
    with h5bind.File(path) as file, route("engine"):
        assert file["d"].asstr()[key].tolist() == values[key].tolist()


def test_bytes_and_other_encodings(path):
    store(path)
    with h5bind.File(path) as ours, h5py.File(path) as theirs, route("engine"):
        assert ours["d"][...].tolist() == theirs["d"][...].tolist()
        assert ours["d"][...].dtype.metadata == theirs["d"][...].dtype.metadata
        for how in [("latin-1",), ("ascii", "replace"), ("UTF8", "ignore")]:
            assert ours["d"].asstr(*how)[...].tolist() == theirs["d"].asstr(*how)[...].tolist()
        with pytest.raises(UnicodeDecodeError):
            ours["d"].asstr("ascii")[...]


@pytest.mark.parametrize("options", [{}, {"chunks": (500,)}, {"fillvalue": "-"}])
def test_strings_that_were_replaced_or_never_written(path, options):
    with h5py.File(path, "w") as file:
        dataset = file.create_dataset("d", (9000,), TEXT, **options)
        dataset[:8000] = np.resize(STRINGS, 8000)
        for position in np.random.default_rng(0).choice(8000, 300):
            dataset[position] = f"new {position}"
    with h5bind.File(path) as ours, h5py.File(path) as theirs, route("engine"):
        assert ours["d"][...].tolist() == theirs["d"][...].tolist()


def test_what_is_left_to_libhdf5(path):
    store(path)
    with h5bind.File(path, "r+") as file, route("library"):
        assert file["d"].asstr()[...].tolist() == STRINGS.tolist()
    with h5bind.File(path) as file, route("library"):
        assert file["d"].asstr()[:10].tolist() == STRINGS[:10].tolist()
    store(path, chunks=(500,), fillvalue="-")
    with h5bind.File(path) as file, route("library"):
        assert file["d"].asstr()[...].tolist() == STRINGS.tolist()
    long_strings = [str(n) * 5000 for n in range(200)]
    store(path, long_strings)
    with h5bind.File(path) as file, route("library"):
        assert file["d"].asstr()[...].tolist() == long_strings


@pytest.mark.parametrize("damage", [b"GCOM\1", b"GCOL\7"])
def test_damaged_collection_is_an_error_on_both_routes(path, damage):
    store(path)
    path.write_bytes(path.read_bytes().replace(b"GCOL\1", damage, 1))
    for engine in (True, False):
        with h5bind.File(path) as file, engine_switched(engine), pytest.raises(OSError, match="/d"):
            file["d"][...]
