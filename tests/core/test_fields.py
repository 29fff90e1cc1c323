"""Writing some fields leaves the others, and the order of all, alone."""

import h5py
import numpy as np
import pytest
from support.strategies import assert_same, engine_switched

import h5bind

PAIR = np.dtype([("a", "i4"), ("b", "i4")])
BACKWARDS = np.dtype({"names": ["a", "b"], "formats": ["i4", "i4"], "offsets": [4, 0]})

pytestmark = pytest.mark.parametrize("chunks", [None, (2,)])


@pytest.fixture(autouse=True, params=["engine", "library"])
def _either_route(request):
    with engine_switched(request.param == "engine"):
        yield


def virtual_over(source):
    layout = h5bind.VirtualLayout(source.shape, source.dtype)
    layout[...] = h5bind.VirtualSource(source)
    return source.file.create_virtual_dataset("virtual", layout)


@pytest.mark.parametrize("dtype", [PAIR, BACKWARDS], ids=["in order", "backwards"])
@pytest.mark.parametrize("virtual", [False, True])
def test_one_field_and_then_a_record(path, chunks, dtype, virtual):
    values = np.array([(1, 2), (3, 4), (5, 6)], dtype)
    with h5bind.File(path, "w") as file:
        file.create_dataset("d", data=values, chunks=chunks)
        written = virtual_over(file["d"]) if virtual else file["d"]
        written[0, "a"] = values["a"][0] = -1
        assert written.dtype.names == file["d"].dtype.names == ("a", "b")
        file["d"][1] = values[1] = (7, 8)
        assert written[...].tolist() == values.tolist()
    with h5py.File(path) as file:
        assert file["d"][...].tolist() == values.tolist()


def test_a_field_within_a_field(file, chunks):
    values = np.array([((1, 2), 3)] * 3, [("pair", PAIR), ("c", "i4")])
    dataset = file.create_dataset("d", data=values, chunks=chunks)
    dataset[1:] = np.array([((8,),), ((9,),)], [("pair", [("b", "i4")])])
    values["pair"]["b"][1:] = 8, 9
    assert_same(dataset[...], values)


def test_a_first_write_of_one_field_leaves_the_fill_value_in_the_others(file, chunks):
    dataset = file.create_dataset("d", (3,), PAIR, chunks=chunks, fillvalue=np.array((5, 6), PAIR))
    dataset["a"] = [1, 2, 3]
    assert dataset[...].tolist() == [(1, 6), (2, 6), (3, 6)]


def test_a_field_beside_strings(file, chunks):
    values = np.array([(1, "x"), (2, "yz")], [("n", "i4"), ("s", h5bind.string_dtype())])
    dataset = file.create_dataset("d", data=values, chunks=chunks)
    dataset["n"] = [3, 4]
    dataset[0, "s"] = "new"
    assert dataset[...].tolist() == [(3, b"new"), (4, b"yz")]
