import numpy as np
import pytest

import h5bind
from h5bind import h5a, h5s, h5t


def info_facts(info):
    return info.corder_valid, info.corder, info.cset, info.data_size


@pytest.mark.parametrize("name", [b"pair", b"number", b"nothing"])
def test_properties(same, name):
    def examine(h5, file):
        attribute = h5.h5a.open(file.id, name)
        kinds = attribute.get_space().get_simple_extent_type(), attribute.get_type().get_class()
        return attribute.name, attribute.shape, attribute.dtype, kinds

    assert same(examine)[0] == name


def test_storage_size(file):
    file.attrs["three"] = np.zeros(3, "f8")
    file.attrs["none"] = np.zeros(0, "f8")
    assert [h5a.open(file.id, name).get_storage_size() for name in (b"three", b"none")] == [24, 0]


def test_life_of_an_attribute_on_a_member(same):
    def live(h5, file):
        there = {"obj_name": b"group/table"}
        space = h5.h5s.create_simple((2,))
        h5.h5a.create(file.id, b"old", h5.h5t.STD_I16BE, space, **there).write(np.array([3, 4]))
        h5.h5a.rename(file.id, b"old", b"new", **there)
        values = np.zeros(2, "f4")
        h5.h5a.open(file.id, b"new", **there).read(values)
        present = [h5.h5a.exists(file.id, name, **there) for name in (b"old", b"new")]
        h5.h5a.delete(file.id, b"new", **there)
        return values.tolist(), present, h5.h5a.get_num_attrs(file["group/table"].id)

    assert same(live) == ([3, 4], [False, True], 0)


def test_access_by_index(same):
    def examine(h5, file):
        group = file["ordered"].id
        created = {"index_type": h5.h5.INDEX_CRT_ORDER}
        names = [h5.h5a.open(group, index=0, **order).name for order in ({}, created)]
        infos = [
            h5.h5a.get_info(group, index=2, **created),
            h5.h5a.get_info(group, b"a"),
            h5.h5a.get_info(h5.h5a.open(group, b"z")),
        ]
        facts = [info_facts(info) for info in infos]
        h5.h5a.delete(group, index=1, **created)
        return names, list(file["ordered"].attrs), facts

    assert same(examine)[:2] == ([b"a", b"z"], ["z", "y"])


def test_iterate(same):
    def iterate(h5, file):
        names, infos = [], []
        h5.h5a.iterate(file.id, names.append, 1)
        h5.h5a.iterate(file.id, lambda _, info: infos.append(info.data_size), info=True)
        return names, infos, h5.h5a.iterate(file.id, lambda name: 0)

    assert same(iterate) == ([b"number", b"pair"], [0, 4, 16], 0)


def test_writing_through_a_member_leaves_the_location_alone(file):
    file.attrs["a"] = 1
    file.create_group("member").attrs["a"] = 2
    h5a.open(file.id, b"a", obj_name=b"member").write(np.array(3))
    assert (file.attrs["a"], file["member"].attrs["a"]) == (1, 3)


def test_identity(file):
    file.attrs.update(a=1, b=1)
    file.create_group("other").attrs["a"] = 1
    first, again = h5a.open(file.id, b"a"), h5a.open(file.id, b"a")
    assert first == again
    assert hash(first) == hash(again)
    assert first != h5a.open(file.id, b"b")
    assert first != h5a.open(file.id, b"a", obj_name=b"other")


@pytest.mark.parametrize("method", ["read", "write"])
def test_a_short_array_is_refused(file, method):
    attribute = h5a.create(file.id, b"a", h5t.NATIVE_INT64, h5s.create_simple((100,)))
    with pytest.raises((TypeError, ValueError)):
        getattr(attribute, method)(np.zeros(99, "i8"))


@pytest.mark.parametrize(
    ("kind", "call"),
    [
        (KeyError, lambda h5, f: h5.h5a.open(f.id, b"absent")),
        (OSError, lambda h5, f: h5.h5a.open(f.id, index=9)),
        (TypeError, lambda h5, f: h5.h5a.open(f.id)),
        (TypeError, lambda h5, f: h5.h5a.delete(f.id, b"pair", 0)),
        (KeyError, lambda h5, f: h5.h5a.delete(f.id, b"absent")),
        (RuntimeError, lambda h5, f: h5.h5a.rename(f.id, b"absent", b"x")),
        (OSError, lambda h5, f: h5.h5a.create(f.id, b"pair", h5.h5t.C_S1, h5.h5s.create(0))),
        (ValueError, lambda h5, f: h5.h5a.iterate(f.id, print, -1)),
    ],
)
def test_errors(both_raise, kind, call):
    both_raise(kind, call)


def test_an_attribute_stands_for_its_file_and_object(path):
    with h5bind.File(path, "w") as file:
        dataset = file.create_dataset("data", data=[1, 2, 3], compression="gzip")
        dataset.attrs["units"] = 1
        attribute = dataset.attrs.get_id("units")
        h5bind.h5f.flush(attribute)
        assert h5bind.h5o.get_info(attribute).addr == h5bind.h5o.get_info(dataset.id).addr
