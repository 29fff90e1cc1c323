import numpy as np
import pytest

from h5bind import h5i, h5p, h5s, h5t


@pytest.fixture
def objects(file):
    file["type"] = np.dtype("i4")
    file.attrs["attribute"] = 1
    return {
        h5i.FILE: file.id,
        h5i.GROUP: file.create_group("group").id,
        h5i.DATASET: file.create_dataset("dataset", (1,), "i1").id,
        h5i.DATATYPE: file["type"].id,
        h5i.ATTR: file.attrs.get_id("attribute"),
        h5i.DATASPACE: h5s.create_simple((2,)),
        h5i.GENPROP_LST: h5p.create(h5p.FILE_ACCESS),
        h5i.GENPROP_CLS: h5p.create(h5p.FILE_ACCESS).get_class(),
    }


def test_each_kind_is_told_apart_and_wrapped(objects):
    assert len(objects) == 8
    for kind, original in objects.items():
        assert h5i.get_type(original) == kind
        references = h5i.get_ref(original)
        h5i.inc_ref(original)
        wrapper = h5i.wrap_identifier(original.id)
        assert type(wrapper) is type(original)
        assert h5i.get_ref(original) == references + 1
        del wrapper
        assert h5i.get_ref(original) == references


@pytest.mark.parametrize("length", [1, 254, 255, 256, 5000])
def test_names_of_any_length(file, length):
    assert h5i.get_name(file.create_group("n" * length).id) == b"/" + b"n" * length


def test_what_has_no_name(file):
    closed = file.create_group("closed").id
    h5i.dec_ref(closed)
    assert not closed.valid
    for nameless in (closed, file.create_group(None).id, h5s.create(h5s.SCALAR), h5t.NATIVE_INT8):
        assert h5i.get_name(nameless) is None


def test_file_of_an_object(file):
    assert h5i.get_file_id(file.create_group("group").id) == file.id
    with pytest.raises(ValueError):
        h5i.get_file_id(h5s.create(h5s.SCALAR))


@pytest.mark.parametrize("call", [h5i.get_type, h5i.get_ref, h5i.inc_ref, h5i.dec_ref])
def test_a_closed_identifier_is_refused(call):
    space = h5s.create(h5s.SCALAR)
    h5i.dec_ref(space)
    with pytest.raises(RuntimeError):
        call(space)


def test_a_predefined_object_cannot_be_closed():
    for _ in range(5):
        h5i.dec_ref(h5t.NATIVE_INT8)
    assert h5t.NATIVE_INT8.get_size() == 1
