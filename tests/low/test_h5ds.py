import numpy as np
import pytest

import h5bind
from h5bind import h5ds


def table_and_scales(h5, file):
    table = file["group/table"].id
    scales = [file.create_dataset(name, data=[0, 1, 2]).id for name in "xy"]
    h5.h5ds.set_scale(scales[0], b"metres")
    for scale in scales:
        h5.h5ds.attach_scale(table, scale, 1)
    return table, *scales


def test_attach_and_detach(same):
    def examine(h5, file):
        table, x, y = table_and_scales(h5, file)
        h5.h5ds.detach_scale(table, y, 1)
        return (
            [h5.h5ds.is_scale(dataset) for dataset in (table, x, y)],
            [h5.h5ds.is_attached(table, scale, 1) for scale in (x, y, file["null"].id)],
            [h5.h5ds.get_num_scales(table, axis) for axis in (0, 1)],
            [h5.h5ds.get_scale_name(scale) for scale in (x, y)],
        )

    assert same(examine) == ([False, True, True], [True, False, False], [0, 1], [b"metres", b""])


def test_labels(same):
    def label(h5, file):
        table = file["group/table"].id
        before = h5.h5ds.get_label(table, 1)
        h5.h5ds.set_label(table, 1, b"x" * 300)
        return before, h5.h5ds.get_label(table, 0), h5.h5ds.get_label(table, 1)

    assert same(label) == (b"", b"", b"x" * 300)


def test_iterate_hands_out_identifiers_that_last(same):
    def iterate(h5, file):
        table, x, y = table_and_scales(h5, file)
        seen = []
        h5.h5ds.iterate(table, 1, seen.append)
        return seen == [x, y], h5.h5ds.iterate(table, 1, lambda scale: scale, 1) == y

    assert same(iterate) == (True, True)


@pytest.mark.parametrize(
    ("kind", "cause", "call"),
    [
        (RuntimeError, "no axis 2", lambda ds, table, x, y: ds.attach_scale(table, x, 2)),
        (RuntimeError, "no axis 2", lambda ds, table, x, y: ds.get_label(table, 2)),
        (RuntimeError, "no axis 2", lambda ds, table, x, y: ds.set_label(table, 2, b"a")),
        (RuntimeError, "no axis 2", lambda ds, table, x, y: ds.get_num_scales(table, 2)),
        (RuntimeError, "its own", lambda ds, table, x, y: ds.attach_scale(table, table, 0)),
        (RuntimeError, "cannot have scales", lambda ds, table, x, y: ds.attach_scale(x, y, 0)),
        (RuntimeError, "not attached", lambda ds, table, x, y: ds.detach_scale(table, x, 0)),
        (RuntimeError, "not a scale", lambda ds, table, x, y: ds.get_scale_name(table)),
        (RuntimeError, "has scales", lambda ds, table, x, y: ds.set_scale(table)),
        (RuntimeError, "no scale 2", lambda ds, table, x, y: ds.iterate(table, 1, print, 2)),
    ],
)
def test_errors_give_the_cause(ask, both_raise, kind, cause, call):
    def question(h5, file):
        call(h5.h5ds, *table_and_scales(h5, file))

    both_raise(kind, question)
    with pytest.raises(kind, match=cause):
        ask(h5bind, question)


def test_a_scale_in_another_file_is_refused(file, tmp_path):
    table = file.create_dataset("table", data=[1])
    with h5bind.File(tmp_path / "other.h5", "w") as other:
        scale = other.create_dataset("scale", data=[1])
        with pytest.raises(RuntimeError, match="another file"):
            h5ds.attach_scale(table.id, scale.id, 0)
        assert not h5ds.is_scale(scale.id)


@pytest.mark.parametrize(
    ("stored", "expected"),
    [
        (np.array([b"time", b"x"]), [b"time", b"x"]),
        (["time"], [b"time", b""]),
        (["time", "länge"] * 100, [b"time", "länge".encode()]),
        ([1, 2], [b"", b""]),
        (h5bind.Empty(h5bind.string_dtype()), [b"", b""]),
    ],
)
def test_labels_that_were_stored_as_a_plain_attribute(file, stored, expected):
    dataset = file.create_dataset("labelled", (2, 3), "u1")
    dataset.attrs["DIMENSION_LABELS"] = stored
    with pytest.raises(RuntimeError, match=r"'/labelled'.*DIMENSION_LABELS"):
        h5ds.set_label(dataset.id, 0, b"new")
    assert [h5ds.get_label(dataset.id, axis) for axis in (0, 1)] == expected


def test_a_scale_name_that_was_stored_as_a_plain_attribute(file):
    scale = file.create_dataset("scale", data=[1, 2])
    scale.make_scale("old")
    scale.attrs["NAME"] = "länge"
    assert h5ds.get_scale_name(scale.id) == "länge".encode()
