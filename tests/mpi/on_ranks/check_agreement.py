"""Changes to a file's structure, which all ranks must make alike."""

import gc

import numpy as np
import pytest
from together import by_h5py, comm, is_last, last, open_file, rank, several_ranks, size

import h5bind
from h5bind import h5p
from h5bind._core.runtime.lock import library_lock


def chunked(length):
    dcpl = h5p.create(h5p.DATASET_CREATE)
    dcpl.set_chunk((length,))
    return dcpl


def layout(start):
    virtual = h5bind.VirtualLayout((4,), "i4")
    virtual[start : start + 2] = h5bind.VirtualSource("other.h5", "x", (2,))
    return virtual


def large(odd):
    return np.where(np.arange(5000) == 4321, odd, 0)


# Each is called with 1 on the last rank and 0 on the others.
DISAGREEMENTS = {
    "group": ("name", lambda f, n: f.create_group(f"g{n}")),
    "name": ("name", lambda f, n: f.create_dataset(f"d{n}", (2,), "i4")),
    "shape": ("shape", lambda f, n: f.create_dataset("d", (2 + n,), "i4")),
    "dtype": ("dtype", lambda f, n: f.create_dataset("d", (2,), ["i4", "f4"][n])),
    "chunks": ("chunks", lambda f, n: f.create_dataset("d", (9,), "i4", chunks=(2 + n,))),
    "fill": ("fillvalue", lambda f, n: f.create_dataset("d", (9,), "i4", fillvalue=n)),
    "dcpl": ("dcpl", lambda f, n: f.create_dataset("d", (9,), "i4", dcpl=chunked(2 + n))),
    "data": ("data.*create_distributed", lambda f, n: f.create_dataset("d", data=large(n))),
    "assigned": ("data", lambda f, n: f.__setitem__("d", [n, 2])),
    "required": ("shape", lambda f, n: f.require_dataset("d", (2 + n,), "i4")),
    "virtual": ("layout", lambda f, n: f.create_virtual_dataset("d", layout(n))),
    "link": ("target", lambda f, n: f.__setitem__("d", h5bind.SoftLink(f"/{n}"))),
    "hard link": ("target", lambda f, n: f.__setitem__("d", f["ab"[n]])),
    "attribute": ("value", lambda f, n: f.attrs.__setitem__("x", n)),
    "text": ("value", lambda f, n: f["a"].attrs.create("x", f"rank {n}")),
    "array": ("value", lambda f, n: f.attrs.create("x", data=large(n))),
    "modified": ("value", lambda f, n: f.attrs.modify("kept", n)),
    "attribute name": ("name", lambda f, n: f.attrs.__setitem__(f"x{n}", 1)),
    "deletion": ("name", lambda f, n: f.__delitem__("ab"[n])),
    "move": ("dest", lambda f, n: f.move("a", f"c{n}")),
    "copy": ("dest", lambda f, n: f.copy("a", f"c{n}")),
    "resize": ("size", lambda f, n: f["a"].resize((5 + n,))),
    "append": ("data", lambda f, n: f["a"].append([n])),
    "region": ("index", lambda f, n: f["a"].regionref[n:]),
    "label": ("label", lambda f, n: setattr(f["a"].dims[0], "label", f"x{n}")),
}


@several_ranks
def test_disagreements_are_refused_on_all_ranks_and_change_nothing(file, path):
    for name in "ab":
        file.create_dataset(name, data=[1, 2], maxshape=(None,))
    file.attrs["kept"] = 5
    for what, call in DISAGREEMENTS.values():
        with pytest.raises(ValueError, match=f"test.h5.*the same {what}") as raised:
            call(file, int(is_last))
        assert f"on rank {last}" in str(raised.value)
    with by_h5py(file, path) as serial:
        assert {name: serial[name][:].tolist() for name in serial} == {"a": [1, 2], "b": [1, 2]}
        assert (dict(serial.attrs), dict(serial["a"].attrs)) == ({"kept": 5}, {})


@pytest.mark.parametrize("case", DISAGREEMENTS)
def test_the_same_calls_are_accepted_when_alike(file, case):
    for name in "ab":
        file.create_dataset(name, data=[1, 2], maxshape=(None,))
    DISAGREEMENTS[case][1](file, 1)


@several_ranks
def test_different_calls_and_different_objects(file):
    groups = [file.create_group(name) for name in "ab"]
    with pytest.raises(RuntimeError, match=f"same collective call.*flush .* on rank {last}"):
        file.flush() if is_last else file.create_group("c")
    with pytest.raises(RuntimeError, match=f"'/a'.* on rank 0.*'/b'.* on rank {last}"):
        groups[is_last].attrs["x"] = 1


@several_ranks
def test_a_change_by_one_rank_alone_fails_when_the_others_close(path):
    with pytest.raises(RuntimeError, match="set an attribute .* on rank 0; close"):
        with open_file(path, "w") as file:
            if rank == 0:
                file.attrs["x"] = 1
    with by_h5py(file, path) as serial:
        assert not serial.attrs


def test_a_bad_argument_on_one_rank(file):
    with pytest.raises(TypeError, match=f"On rank {last}: .*nonsense"):
        file.create_dataset("x", (2,), "nonsense" if is_last else "i4")
    assert not len(file)


def test_other_spellings_of_the_same_arguments(file):
    if is_last:
        file.create_dataset(b"x", dtype=np.int32, shape=np.int64(3), chunks=[2])
    else:
        file.create_dataset("x", (3,), "i4", chunks=(2,), compression=None)
    padded = np.full(2, rank, "u8").view(np.dtype([("a", "u1"), ("b", "u4")], align=True))
    padded[:] = (1, 2)
    file.attrs["records"] = padded


def test_the_check_can_be_turned_off(path):
    with open_file(path, "w", check_ranks=False) as file:
        file.create_dataset("x", data=range(7), compression="gzip")
        # Only the spelling differs, which the check would not let pass.
        file.create_dataset("y", (2,), "i4", shuffle=False if is_last else None)
        with by_h5py(file, path) as serial:
            assert (serial["x"][:].tolist(), serial["y"].shape) == (list(range(7)), (2,))


def test_a_whole_tree(file, path):
    file.attrs.update(title="größe", words=["a", "bc"], fixed=np.bytes_(b"abc"), step=3)
    file.attrs["title"] = "Größe" * 2000
    del file.attrs["step"]
    file["scalar"], file["empty"], file["none"] = 2.5, h5bind.Empty("f4"), np.zeros((0, 2))
    file["type"] = np.dtype("i2")
    data = file.create_dataset("run/1/data", (2, 3), file["type"], data=range(6))
    file["x"] = [0.5, 1.5]
    file["x"].make_scale("x")
    data.dims[0].attach_scale(file["x"])
    file.attrs["reference"] = data.ref
    file.copy("scalar", "copy")
    file.move("none", "run/none")
    file["soft"] = h5bind.SoftLink("/run/1")
    data.flush()
    assert file.attrs["words"].tolist() == ["a", "bc"]
    with by_h5py(file, path) as serial:
        assert sorted(serial.attrs) == ["fixed", "reference", "title", "words"]
        assert (serial.attrs["title"], serial.attrs["fixed"]) == ("Größe" * 2000, b"abc")
        assert serial[serial.attrs["reference"]][:].tolist() == [[0, 1, 2], [3, 4, 5]]
        assert serial["soft/data"].dims[0]["x"][:].tolist() == [0.5, 1.5]
        assert (serial["copy"][()], serial["empty"].shape) == (2.5, None)
        assert serial["run/none"].shape == (0, 2)


TEXTS = {
    "config": "größe",
    "empty": "",
    "in/a/group": "李",
    "words": [["a", "bcd"], ["", "é"]],
    "numpy": np.array(["a", "éé"], np.dtypes.StringDType()),
}


def test_text_without_a_dtype_gets_a_fixed_length(file, path):
    file.update(TEXTS)
    file.create_dataset("bytes", data=[b"ab", b"c"], compression="gzip")
    file.create_distributed("ranks", ["é" * number for number in range(rank)])
    with pytest.raises(ValueError, match="'/cut'.*NUL"):
        file["cut"] = "a\0"
    with by_h5py(file, path) as serial:
        for name, text in TEXTS.items():
            longest = max(len(word.encode()) for word in np.ravel(text).tolist())
            assert h5bind.check_string_dtype(serial[name].dtype) == ("utf-8", max(longest, 1))
            assert np.array(serial[name].asstr()[()]).tolist() == np.array(text).tolist()
        assert (serial["bytes"].dtype, serial["bytes"][:].tolist()) == ("S2", [b"ab", b"c"])
        words = ["é" * number for other in range(size) for number in range(other)]
        assert "cut" not in serial and [word.decode() for word in serial["ranks"]] == words


def test_data_is_made_an_array_once_and_outside_the_lock(file):
    locked = []

    class Lazy:
        def __array__(self, dtype=None, copy=None):
            locked.append(library_lock._is_owned())
            return np.array([1, 2], dtype)

    file["x"] = file["g/x"] = file.attrs["x"] = Lazy()
    file.require_dataset("y", 2, "i4", data=Lazy(), maxshape=(None,)).append(Lazy())
    file.create_distributed("z", Lazy())
    assert locked == [False] * 6


def test_a_communicator_without_its_driver(path):
    with pytest.raises(TypeError, match="pass driver='mpio'"):
        h5bind.File(path, "w", comm=comm)


def test_enough_metadata_for_libhdf5_to_write_some_early(file, path):
    for number in range(300):
        file.create_group(f"g{number}").attrs["text"] = f"{number:>2000}"
        if number % size == rank:
            assert int(file[f"g{number // 2}"].attrs["text"]) == number // 2
    with by_h5py(file, path) as serial:
        assert [int(serial[f"g{n}"].attrs["text"]) for n in range(300)] == list(range(300))


def test_objects_without_a_name_are_freed_in_step(file, path):
    """Their space would otherwise be reused on the ranks that have let go, and not on the rest."""
    for name in ("deleted", "after"):
        file.create_dataset(name, (1000,), "i8")
    kept = [file["deleted"], file.create_dataset(None, (1000,), "i8"), file.create_group(None)]
    if not is_last:
        kept.clear()
        gc.collect()
    del file["deleted"]
    new = file.create_distributed("new", [rank] * 100)
    assert len(set(comm.allgather(new.id.get_offset()))) == 1
    with by_h5py(file, path) as serial:
        assert serial["new"][::100].tolist() == list(range(size))


# ---- Several files ----


def read_collectively(dataset):
    with dataset.collective:
        dataset[:]


WITH_ANOTHER_FILE = {
    "change": lambda outer, folder: outer.create_group("late"),
    "transfer": lambda outer, folder: read_collectively(outer["x"]),
    "open": lambda outer, folder: open_file(folder / "third.h5", "w"),
    "close": lambda outer, folder: outer.close(),
}


@several_ranks
@pytest.mark.parametrize("call", WITH_ANOTHER_FILE.values(), ids=WITH_ANOTHER_FILE)
def test_an_exception_reaches_ranks_that_go_on_with_another_file(file, path, folder, call):
    file["x"] = [1, 2]
    expected = ZeroDivisionError if is_last else RuntimeError
    with pytest.raises(expected, match="diverged"), open_file(folder / "inner.h5", "w"):
        if is_last:
            raise ZeroDivisionError("diverged")
        call(file, folder)
    file["y"] = 3
    with by_h5py(file, path) as serial:
        assert list(serial) == ["x", "y"] and not (folder / "third.h5").exists()


@several_ranks
@pytest.mark.parametrize(
    "call",
    [
        lambda file: file.create_group("late"),
        lambda file: read_collectively(file["x"]),
        lambda file: file.close(),
    ],
    ids=["change", "transfer", "close"],
)
def test_the_same_call_on_different_files(file, folder, call):
    with open_file(folder / "twin.h5", "w") as twin:
        file["x"] = twin["x"] = [1, 2]
        with pytest.raises(RuntimeError, match=r"same collective call.*test\.h5.*twin\.h5"):
            call(twin if is_last else file)
        assert list(file) == list(twin) == ["x"]


@several_ranks
def test_a_rank_that_leaves_a_block_joins_no_transfer_outside_its_blocks(file, folder):
    with (
        pytest.raises(RuntimeError, match="same collective call"),
        open_file(folder / "twin.h5", "w") as twin,
    ):
        file["x"] = twin["x"] = [1, 2]
        with file["x"].collective:
            if not is_last:
                read_collectively(twin["x"])


def test_uneven_numbers_of_calls_in_the_blocks_of_two_files(file, folder):
    rows = np.arange(2 * (2 * size - 1)).reshape(-1, 2)
    source = file.create_dataset("x", data=rows)
    with open_file(folder / "copy.h5", "w") as copy:
        target = copy.create_dataset("x", rows.shape, rows.dtype, compression="gzip")
        with source.collective, target.collective:
            for row in range(rank, len(rows), size):
                target[row] = source[row]
        with by_h5py(copy, folder / "copy.h5") as serial:
            assert np.array_equal(serial["x"], rows)


def test_files_may_be_closed_in_any_order(folder):
    files = [open_file(folder / f"{number}.h5", "w") for number in range(3)]
    for number in (0, 2, 1):
        files[number]["x"] = number
        with by_h5py(files[number], folder / f"{number}.h5") as serial:
            assert serial["x"][()] == number
