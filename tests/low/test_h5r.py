import ctypes
import zlib

import pytest

import h5bind
from h5bind import h5o, h5r


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        (b"/group", h5o.TYPE_GROUP),
        (b"/null", h5o.TYPE_DATASET),
        (b"/type", h5o.TYPE_NAMED_DATATYPE),
    ],
)
def test_object_reference(same, name, kind):
    def resolve(h5, file):
        reference = h5.h5r.create(file.id, name, h5r.OBJECT)
        assert h5.h5r.dereference(reference, file.id) == file[name].id
        return h5.h5r.get_name(reference, file.id), h5.h5r.get_obj_type(reference, file.id)

    assert same(resolve) == (name, kind)


def test_region_reference(same):
    def resolve(h5, file):
        space = file["chunked"].id.get_space()
        space.select_hyperslab((1, 2), (3, 1))
        reference = h5.h5r.create(file.id, b"chunked", h5r.DATASET_REGION, space)
        bounds = h5.h5r.get_region(reference, file.id).get_select_bounds()
        return bounds, h5.h5r.get_name(reference, file.id)

    assert same(resolve) == (((1, 2), (3, 2)), b"/chunked")


@pytest.mark.parametrize(
    "resolve", [h5r.dereference, h5r.get_name, h5r.get_obj_type, h5r.get_region]
)
def test_null_reference(file, resolve):
    assert resolve(h5r.RegionReference(), file.id) is None


def store_new_references(file, target, space, dcpl=None):
    """Store an object and a region reference of HDF5 1.12's kind, as a C program would."""
    library, hid = ctypes.CDLL(h5r.__file__), ctypes.c_int64
    references = (ctypes.c_int64 * 8 * 2)()
    where = hid(target.id.id), b"."
    assert library.H5Rcreate_object(*where, hid(0), references[0]) == 0
    assert library.H5Rcreate_region(*where, hid(space.id), hid(0), references[1]) == 0
    library.H5Tcopy.restype = hid
    datatype = h5bind.h5t.typewrap(library.H5Tcopy(hid.in_dll(library, "H5T_STD_REF_g")))
    pair = h5bind.h5s.create_simple((2,))
    stored = h5bind.h5d.create(file.id, b"references", datatype, pair, dcpl)
    assert library.H5Dwrite(*map(hid, (stored.id, datatype.id, 0, 0, 0)), references) == 0
    for reference in references:
        library.H5Rdestroy(reference)


@pytest.mark.skipif(h5bind.h5.get_libversion() < (1, 12), reason="needs HDF5 1.12's references")
@pytest.mark.parametrize("elsewhere", [False, True])
def test_references_of_the_new_kind(path, tmp_path, elsewhere):
    with h5bind.File(path, "w") as file, h5bind.File(tmp_path / "other.h5", "w") as other:
        target = (other if elsewhere else file).create_dataset("target", data=range(10, 20))
        space = target.id.get_space()
        space.select_hyperslab((2,), (3,))
        store_new_references(file, target, space)
    with h5bind.File(path) as file:
        whole, region = file["references"][...]
        for reference in (whole, region):
            assert h5r.get_name(reference, file.id) == b"/target"
            assert h5r.get_obj_type(reference, file.id) == h5o.TYPE_DATASET
            assert h5bind.Dataset(h5r.dereference(reference, file.id))[0] == 10
        assert h5r.get_region(region, file.id).get_select_bounds() == ((2,), (4,))
        assert file[region][region].tolist() == [12, 13, 14]


@pytest.mark.skipif(h5bind.h5.get_libversion() < (1, 12), reason="needs HDF5 1.12's references")
def test_a_compressed_chunk_of_references_of_the_new_kind(path):
    dcpl = h5bind.h5p.create(h5bind.h5p.DATASET_CREATE)
    dcpl.set_chunk((2,))
    dcpl.set_deflate(4)
    with h5bind.File(path, "w") as file:
        target = file.create_dataset("target", data=[1, 2])
        store_new_references(file, target, target.id.get_space(), dcpl)
    with h5bind.File(path, "r+") as file:
        stored = file["references"]
        assert [file[reference].name for reference in stored[...]] == ["/target"] * 2
        mask, chunk = stored.id.read_direct_chunk((0,))
        chunk = chunk if mask else zlib.decompress(chunk)
        with pytest.raises(ValueError, match=f"needs {len(chunk)} bytes"):
            stored.id.write_direct_chunk((0,), chunk[:-1], 1)


def test_an_anonymous_object_has_no_name(file):
    group = file.create_group(None)
    assert h5r.get_name(h5r.create(group.id, b".", h5r.OBJECT), file.id) is None


@pytest.mark.parametrize(
    ("kind", "call"),
    [
        (RuntimeError, lambda h5, f: h5.h5r.create(f.id, b"absent", h5r.OBJECT)),
        (ValueError, lambda h5, f: h5.h5r.create(f.id, b"null", h5r.DATASET_REGION)),
        (ValueError, lambda h5, f: h5.h5r.create(f.id, b"null", 2)),
        (TypeError, lambda h5, f: h5.h5r.get_region(f["null"].ref, f.id)),
    ],
)
def test_errors(both_raise, kind, call):
    both_raise(kind, call)
