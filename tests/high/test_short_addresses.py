"""References in files whose addresses are not 8 bytes long: they arrive whole, or are refused."""

import h5py
import numpy as np
import pytest

import h5bind
from h5bind import h5a, h5f, h5p, h5s, h5t

NAMES = ["/a", "/b", "/c", "/d"]
IS_OLD = h5bind.h5.get_libversion() < (1, 12)

short_when_stored = pytest.mark.skipif(IS_OLD, reason="HDF5 1.10 stores references in full")


@pytest.fixture
def short(path):
    fcpl = h5p.create(h5p.FILE_CREATE)
    fcpl.set_sizes(4, 8)
    with h5bind.File(h5f.create(path, fcpl=fcpl)) as file:
        file.update({name: [1, 2] for name in NAMES})
        yield file


@pytest.fixture(params=["objects", "regions"])
def references(request, short):
    if request.param == "objects":
        return np.array([short[name].ref for name in NAMES], h5bind.ref_dtype)
    return np.array([short[name].regionref[1:] for name in NAMES], h5bind.regionref_dtype)


def names(file, references):
    return [file[reference].name for reference in references]


def test_references_one_at_a_time(short, references):
    dataset = short.create_dataset("x", (4,), references.dtype)
    for index, reference in enumerate(references):
        dataset[index] = short.attrs[str(index)] = reference
    assert names(short, [dataset[index] for index in range(4)]) == NAMES
    assert names(short, short.attrs.values()) == NAMES


def test_references_as_fields(short, references):
    records = np.array([(7, each) for each in references], [("n", "i4"), ("to", references.dtype)])
    short["x"] = short.attrs["x"] = records
    assert names(short, short["x"]["to"]) == names(short, short.attrs["x"]["to"]) == NAMES


def test_dimension_scales(short):
    for name in "bcd":
        short["a"].dims[0].attach_scale(short[name])
    assert [scale.name for scale in short["a"].dims[0].values()] == NAMES[1:]


@pytest.mark.skipif(not IS_OLD, reason="later versions would lose some")
def test_several_references_with_hdf5_1_10(short, references):
    short["x"] = short.attrs["x"] = references
    assert names(short, short["x"][:]) == names(short, short.attrs["x"]) == NAMES


@short_when_stored
@pytest.mark.parametrize(
    "statement",
    [
        "x[:]",
        "x[:2] = references[2:]",
        "f['new'] = references",
        "f.attrs['old'] = references",
        "f.create_dataset('new', data=references, dtype=(references.dtype, (4,)))",
        "f['new'] = np.array([(references,)], [('to', references.dtype, (4,))])",
    ],
)
def test_several_references_are_refused(short, references, statement):
    x = short.create_dataset("x", (4,), references.dtype)
    x[0] = short.attrs["old"] = references[1]
    with pytest.raises(OSError, match="addresses have 4 bytes"):
        exec(statement, {"f": short, "x": x, "references": references, "np": np})
    assert names(short, [x[0], short.attrs["old"]]) == ["/b", "/b"]
    assert "new" not in short


@short_when_stored
def test_several_references_through_a_virtual_dataset_are_refused(short, references, tmp_path):
    source = short.create_dataset("x", (4,), references.dtype)
    source[1] = references[1]
    layout = h5bind.VirtualLayout((4,), references.dtype)
    layout[:] = h5bind.VirtualSource(source)
    with h5bind.File(tmp_path / "long.h5", "w") as long:
        virtual = long.create_virtual_dataset("v", layout)
        with pytest.raises(OSError, match="addresses have 4 bytes"):
            virtual[:]
        with pytest.raises(OSError, match="addresses have 4 bytes"):
            virtual[:] = references[::-1]
        assert names(short, [virtual[1], source[1]]) == ["/b", "/b"]


@short_when_stored
@pytest.mark.parametrize("method", ["read", "write"])
def test_several_raw_references_are_refused(short, method):
    attribute = h5a.create(short.id, b"x", h5t.STD_REF_OBJ, h5s.create_simple((4,)))
    with pytest.raises(OSError, match="addresses have 4 bytes"):
        getattr(attribute, method)(np.zeros(4, "u8"), mtype=h5t.STD_REF_OBJ)


@short_when_stored
@pytest.mark.parametrize("holder", ["dataset", "attribute"])
def test_a_copy_that_would_lose_references_is_refused(short, tmp_path, holder):
    with h5bind.File(tmp_path / "long.h5", "w") as long:
        group = long.create_group("g")
        references = np.array([group.create_group(name).ref for name in "abcd"], h5bind.ref_dtype)
        (group if holder == "dataset" else group.attrs)["x"] = references
        with pytest.raises(OSError, match="addresses have 4 bytes"):
            long.copy("g", short, expand_refs=True)
    assert "g" not in short


@pytest.mark.skipif(h5py.version.hdf5_version_tuple < (1, 12), reason="it stores no short ones")
def test_several_references_from_h5py_are_refused(path):
    fcpl = h5py.h5p.create(h5py.h5p.FILE_CREATE)
    fcpl.set_sizes(4, 8)
    with h5py.File(h5py.h5f.create(bytes(path), fcpl=fcpl)) as file:
        file["x"] = file.attrs["x"] = np.array([file.ref] * 4, h5py.ref_dtype)
    with h5bind.File(path) as file:
        for read in (lambda: file["x"][:], lambda: file.attrs["x"]):
            with pytest.raises(OSError, match="needs HDF5 1.12" if IS_OLD else "have 4 bytes"):
                read()


@pytest.mark.parametrize("sizes", [(16, 8), (8, 16)])
def test_sizes_of_16_bytes_are_warned_of(sizes):
    fcpl = h5p.create(h5p.FILE_CREATE)
    with pytest.warns(h5bind.DataLossWarning, match="16 bytes"):
        fcpl.set_sizes(*sizes)
    assert fcpl.get_sizes() == sizes
