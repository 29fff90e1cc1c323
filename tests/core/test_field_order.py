"""Records whose fields come in another order go by name or by position, as in h5py.

By position, each value lands in another field, which must give a DataLossWarning.
"""

import warnings

import h5py
import numpy as np
import pytest

import h5bind
from h5bind import DataLossWarning

STORED = np.dtype([("a", "u1"), ("b", "i4")])
TURNED = np.array([(3, 1)], [("b", "i4"), ("a", "i8")])
NESTED = np.dtype([("inner", STORED)])


class Foreign:
    """Stands for the arrays of dask and the like."""

    def __init__(self, values):
        self.values = values

    def __array__(self, dtype=None, copy=None):
        return np.asarray(self.values, dtype)


FORMS = {
    "array": lambda records: records,
    "scalar array": lambda records: records.reshape(()),
    "record": lambda records: records[0],
    "list of records": list,
    "list of scalar arrays": lambda records: [records.reshape(())],
    "foreign": Foreign,
}


def create(file, dtype, value):
    return file.create_dataset("x", data=value, dtype=dtype)[...]


def assign(file, dtype, value):
    file.create_dataset("x", (1,), dtype)[:] = value
    return file["x"][...]


def assign_fields(file, dtype, value):
    file.create_dataset("x", (1,), dtype)[(slice(None), *dtype.names)] = value
    return file["x"][...]


def create_attribute(file, dtype, value):
    file.attrs.create("x", value, dtype=dtype)
    return file.attrs["x"]


def modify_attribute(file, dtype, value):
    file.attrs.create("x", np.zeros(np.shape(value), dtype))
    file.attrs.modify("x", value)
    return file.attrs["x"]


def observe(write, *arguments):
    with warnings.catch_warnings(record=True, action="always") as caught:
        stored = write(*arguments)
    return np.ravel(stored), [str(w.message) for w in caught if w.category is DataLossWarning]


def require_warning_if_moved(record, messages):
    assert record.tolist() in [(1, 3), (3, 1)]
    assert bool(messages) == (record["a"] != 1)
    assert all("the field 'b' goes into 'a'" in message for message in messages)


WRITES = [create, assign, assign_fields, create_attribute, modify_attribute]


@pytest.mark.parametrize("write", WRITES)
@pytest.mark.parametrize("form", FORMS)
def test_fields_in_another_order(file, write, form):
    stored, messages = observe(write, file, STORED, FORMS[form](TURNED))
    require_warning_if_moved(stored[0], messages)


@pytest.mark.parametrize("write", [create, assign, create_attribute, modify_attribute])
@pytest.mark.parametrize("form", [form for form in FORMS if form != "foreign"])
def test_fields_go_where_h5py_puts_them(file, tmp_path, write, form):
    stored, _ = observe(write, file, STORED, FORMS[form](TURNED))
    with h5py.File(tmp_path / "h5py.h5", "w") as other:
        assert stored == np.ravel(write(other, STORED, FORMS[form](TURNED)))


@pytest.mark.parametrize("write", WRITES)
@pytest.mark.parametrize("form", FORMS)
def test_fields_in_the_same_order_give_no_warning(file, write, form):
    records = np.array([(1, 3)], [("a", "i8"), ("b", "i2")])
    stored, messages = observe(write, file, STORED, FORMS[form](records))
    assert (stored.tolist(), messages) == ([(1, 3)], [])


@pytest.mark.parametrize("write", [create, assign, create_attribute, modify_attribute])
@pytest.mark.parametrize("form", FORMS)
def test_inner_fields_in_another_order(file, write, form):
    records = TURNED.view([("inner", TURNED.dtype)])
    stored, messages = observe(write, file, NESTED, FORMS[form](records))
    require_warning_if_moved(stored[0]["inner"], messages)


@pytest.mark.parametrize("form", FORMS)
def test_one_field_that_is_a_record(file, form):
    stored, messages = observe(assign_fields, file, NESTED, FORMS[form](TURNED))
    require_warning_if_moved(stored[0]["inner"], messages)


@pytest.mark.parametrize("write", [create, assign, create_attribute])
@pytest.mark.parametrize(
    "rows",
    [TURNED[np.newaxis], [TURNED], np.fromiter([TURNED], object)],
    ids=["regular", "list", "objects"],
)
def test_ragged_rows_with_fields_in_another_order(file, write, rows):
    stored, messages = observe(write, file, h5bind.vlen_dtype(STORED), rows)
    require_warning_if_moved(stored[0][0], messages)


@pytest.mark.parametrize("form", ["array", "scalar array", "record"])
def test_the_fields_of_a_fill_value_go_by_name(file, form):
    def fill():
        return file.create_dataset("x", (1,), STORED, fillvalue=FORMS[form](TURNED))[...]

    stored, messages = observe(fill)
    assert (stored.tolist(), messages) == ([(1, 3)], [])


def test_a_record_as_fill_value_is_cast_by_numpy(file):
    record = np.array((2.0, b"1"), [("v", "f8"), ("a", "S1")])[()]
    dataset = file.create_dataset("x", (1,), [("a", "i4"), ("v", "f4", (2,))], fillvalue=record)
    assert (dataset[0]["a"], dataset[0]["v"].tolist()) == (1, [2, 2])


@pytest.mark.parametrize("write", WRITES)
def test_the_fields_of_a_dataset_go_by_name(file, write):
    stored, messages = observe(write, file, STORED, file.create_dataset("source", data=TURNED))
    assert (stored.tolist(), messages) == ([(1, 3)], [])


@pytest.mark.parametrize("write", [create, create_attribute])
def test_the_inner_fields_of_a_dataset_go_by_name(file, write):
    records = np.array([([(3, 1), (4, 2)],)], [("inner", TURNED.dtype, (2,))])
    dtype = np.dtype([("inner", STORED, (2,))])
    stored, messages = observe(write, file, dtype, file.create_dataset("source", data=records))
    assert (stored["inner"].tolist(), messages) == ([[(1, 3), (2, 4)]], [])


@pytest.mark.parametrize("write", [create, assign, create_attribute, modify_attribute])
def test_a_record_of_one_field_is_checked_as_that_field(file, write):
    _, messages = observe(write, file, np.dtype("u1"), [np.array((300,), [("z", "i4")])[()]])
    assert len(messages) == 1
    assert "range of uint8" in messages[0]


@pytest.mark.parametrize(
    ("names", "number"),
    [
        (("i", "r"), 2 + 1j),
        (("im", "re"), 2 + 1j),
        (("Imag", "Real"), 2 + 1j),
        (("real", "imag"), 1 + 2j),
        (("i", "q"), 1 + 2j),
    ],
)
@pytest.mark.filterwarnings("error::h5bind.DataLossWarning")
def test_the_parts_of_a_complex_number_go_by_name(file, names, number):
    pairs = np.array([(1, 2)], [(name, "f8") for name in names])
    numbers = file.create_dataset("numbers", data=pairs, dtype="c16")
    assert numbers[0] == number
    assert file.create_dataset("filled", (1,), "c16", fillvalue=pairs[0])[0] == number
    back = np.zeros_like(pairs)
    numbers.read_direct(back)
    assert back == pairs
    records = file.create_dataset("records", data=pairs)
    assert records.astype("c16")[0] == number
    records[:] = np.array([2 * number])
    assert records[0].tolist() == (2, 4)


@pytest.mark.parametrize("names", ["ri", "ir"])
@pytest.mark.parametrize("types", [("i2", "i2"), (">i2", "u1"), ("f2", "f2"), ("f4", "f8")])
def test_r_and_i_may_be_any_numbers(file, tmp_path, names, types):
    def convert(group):
        pairs = np.array([(1, 2)], list(zip(names, types, strict=True)))
        records = group.create_dataset("records", data=pairs)
        numbers = group.create_dataset("numbers", data=records, dtype="c8")
        back = group.create_dataset("back", data=numbers, dtype=pairs.dtype)
        views = [records.astype("c16"), numbers, numbers.astype(pairs.dtype), back]
        return [view[0].item() for view in views]

    number = 1 + 2j if names == "ri" else 2 + 1j
    with h5py.File(tmp_path / "h5py.h5", "w") as other:
        assert convert(file) == convert(other) == [number, number, (1, 2), (1, 2)]


@pytest.mark.parametrize("write", [create, assign, modify_attribute])
def test_each_integer_part_is_checked_against_its_own_field(file, write):
    dtype = np.dtype([("i", "i1"), ("r", "i2")])
    stored, messages = observe(write, file.create_group("fits"), dtype, np.array([300 + 1j]))
    assert (stored.tolist(), messages) == ([(1, 300)], [])
    stored, [message] = observe(write, file, dtype, np.array([1 + 300j]))
    assert stored.tolist() == [(127, 1)]
    assert "range of int8" in message


def test_complex_numbers_that_a_record_cannot_hold(file):
    records = file.create_dataset("records", (1,), [("re", "f4"), ("im", "f4")])
    with pytest.warns(DataLossWarning, match="too large for float32"):
        records[:] = np.array([1e300j])


def test_a_record_of_one_field_fills_a_complex_dataset(file):
    record = np.array((3,), [("z", "f8")])[()]
    assert file.create_dataset("x", (1,), "c16", fillvalue=record)[0] == 3


def test_configured_names_of_complex_parts(file, monkeypatch):
    monkeypatch.setattr(h5bind.get_config(), "complex_names", ("x", "y"))
    pairs = np.array([(1, 2)], [("y", "f8"), ("x", "f8")])
    assert file.create_dataset("numbers", data=pairs, dtype="c16")[0] == 2 + 1j


PARTS = np.dtype([("i", "f4"), ("r", "f4")])
OTHER_NAMES = {
    "one more": (np.array([(9, 3, 1)], [("c", "i2"), ("b", "i4"), ("a", "i8")]), STORED, (1, 3)),
    "one fewer": (np.array([(3,)], [("b", "i4")]), STORED, (0, 3)),
    "one other": (np.array([(3, 9)], [("b", "i4"), ("c", "i4")]), STORED, (0, 3)),
    "inner": (np.array([((3,),)], [("inner", [("b", "i4")])]), NESTED, ((0, 3),)),
    "too large": (np.array([(3, 300)], TURNED.dtype), STORED, (255, 3)),
    "to complex": (np.array([(1, 2)], PARTS), np.dtype("c16"), 2 + 1j),
    "from complex": (np.array([2 + 1j]), PARTS, (1, 2)),
}
LOSSY = {"one more", "one other", "too large"}


@pytest.mark.parametrize("write", [create, assign, create_attribute, modify_attribute])
@pytest.mark.parametrize("case", OTHER_NAMES)
def test_a_dataset_with_other_names_goes_by_name(file, write, case):
    values, dtype, expected = OTHER_NAMES[case]
    stored, messages = observe(write, file, dtype, file.create_dataset("source", data=values))
    assert (stored.tolist(), len(messages)) == ([expected], case in LOSSY)


@pytest.mark.parametrize("case", OTHER_NAMES)
def test_a_fill_value_with_other_names_goes_by_name(file, case):
    values, dtype, expected = OTHER_NAMES[case]
    fill = values[0] if values.dtype.names else values
    stored, messages = observe(lambda: file.create_dataset("x", (1,), dtype, fillvalue=fill)[...])
    assert (stored.tolist(), len(messages)) == ([expected], case in LOSSY)


@pytest.mark.parametrize("write", [create, assign, modify_attribute])
@pytest.mark.parametrize("pair", [(1e300, 0), (0, 1e300)])
def test_parts_that_a_complex_number_cannot_hold(file, write, pair):
    pairs = np.array([pair], [("re", "f8"), ("im", "f8")])
    _, [message] = observe(write, file, np.dtype("c8"), pairs)
    assert "too large for float32" in message


@pytest.mark.parametrize("way", ["dataset", "attribute", "fill value"])
def test_absent_strings_and_rows_are_empty(file, way):
    text, row = h5bind.string_dtype(), h5bind.vlen_dtype("i4")
    dtype = np.dtype([("text", text), ("b", "i4"), ("inner", [("row", row), ("two", text, 2)])])
    source = file.create_dataset("source", data=TURNED[["b"]])
    if way == "fill value":
        record = file.create_dataset("x", (1,), dtype, fillvalue=source[0])[0]
    else:
        [record] = (create if way == "dataset" else create_attribute)(file, dtype, source)
    assert (record["text"], record["b"]) == (b"", 3)
    assert (record["inner"]["row"].size, record["inner"]["two"].tolist()) == (0, [b"", b""])


def test_an_absent_reference_is_null(file):
    dtype = np.dtype([("reference", h5bind.ref_dtype), ("b", "i4")])
    [record] = create_attribute(file, dtype, file.create_dataset("source", data=TURNED[["b"]]))
    assert (bool(record["reference"]), record["b"]) == (False, 3)


@pytest.mark.parametrize("write", [create, assign, create_attribute])
def test_the_warning_says_where_a_field_of_another_name_goes(file, write):
    records = list(np.array([(3, 9)], [("x", "i4"), ("y", "i4")]))
    stored, [message] = observe(write, file, STORED, records)
    assert stored.tolist() == [(3, 9)]
    assert "the field 'x' goes into 'a'" in message


def test_an_unaligned_field_of_one_record_is_checked(file):
    def fill(number):
        record = np.array((3, number), TURNED.dtype)
        return file.create_dataset(None, (1,), STORED, fillvalue=record)[...]

    assert [len(observe(fill, number)[1]) for number in [300, 1] * 5] == [1, 0] * 5


def fill_with(file, dtype, dataset):
    return file.create_dataset("x", (1,), dtype, fillvalue=dataset[0])[...]


def assign_record(file, dtype, dataset):
    return assign(file, dtype, dataset[0])


CASTS = [create, create_attribute, fill_with, assign_record]


@pytest.mark.parametrize("write", CASTS)
@pytest.mark.parametrize(
    ("given", "wanted", "is_lossy"),
    [
        ((3,), (2,), True),
        ((2,), (3,), True),
        ((3,), (), True),
        ((2, 3), (3, 2), True),
        ((), (2,), False),
        ((1, 3), (2, 3), False),
    ],
)
def test_a_field_of_another_shape(file, write, given, wanted, is_lossy):
    def dtype(shape):
        return np.dtype([("k", "i4"), ("inner", [("z", "i4", shape)])])

    source = file.create_dataset("source", data=np.ones(1, dtype(given)))
    _, messages = observe(write, file, dtype(wanted), source)
    assert len(messages) == is_lossy
    assert all(f"'z' is cut or padded from the shape {given} to {wanted}" in it for it in messages)


@pytest.mark.parametrize("write", [fill_with, assign_record])
@pytest.mark.parametrize(
    ("field", "loss"),
    [(("z", "f8", (3,)), "'z' is cut or padded"), (("i", "f8"), "'i' goes into the real part")],
)
def test_a_record_of_one_field_that_is_not_a_whole_number(file, write, field, loss):
    source = file.create_dataset("source", data=np.ones(1, [field]))
    _, [message] = observe(write, file, np.dtype("c16"), source)
    assert loss in message
    with pytest.raises(h5bind.ConversionError):
        observe(create, file.create_group("whole"), np.dtype("c16"), source)


def test_no_records_lose_nothing_to_another_shape(file):
    records = np.zeros(0, [("z", "i4", (3,))])
    assert observe(create_attribute, file, np.dtype([("z", "i4", (2,))]), records)[1] == []


@pytest.mark.parametrize(
    ("field", "value", "is_bare"),
    [
        (("i4", (3,)), [1, 2, 3], False),
        (STORED, (1, 2), False),
        (STORED, (1, 2), True),  # its first field is called "a" too
        (h5bind.string_dtype(), b"owl", False),
    ],
)
@pytest.mark.filterwarnings("error::h5bind.DataLossWarning")
def test_one_record_for_one_field(file, field, value, is_bare):
    table = file.create_dataset("table", (2,), [("b", "i4"), ("a", field)])
    table["b"] = 7
    record = np.array((value,), [("a", field)])[()]
    table[:, "a"] = record["a"] if is_bare else record
    assert (table["a"].tolist(), table["b"].tolist()) == ([value] * 2, [7, 7])
