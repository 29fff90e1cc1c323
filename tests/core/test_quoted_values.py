"""A message quotes at most a line of a value, however large that is."""

import numpy as np
import pytest

import h5bind

BLOB, TEXT = b"\xff\xd8\0" * 9999, "some text\n" * 9999
DTYPES = ["f4", "i4", "c8", h5bind.string_dtype(), h5bind.vlen_dtype("u1"), "i4,f4"]
DTYPES += [h5bind.opaque_dtype("M8[s]"), h5bind.ref_dtype]
VALUES = [
    BLOB,
    TEXT,
    [BLOB, b""],
    [[1], TEXT],
    {1: TEXT},
    np.array([TEXT], object),
    np.array([BLOB]),
]


@pytest.mark.filterwarnings("error::h5bind.DataLossWarning", "ignore::DeprecationWarning")
@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_a_refused_value_is_not_quoted_whole(file, dtype):
    dataset = file.create_dataset("x", (1,), dtype, maxshape=(None,))
    uses = [
        dataset.append,
        dataset.__getitem__,
        lambda value: dataset.__setitem__(0, value),
        lambda value: dataset.__setitem__(..., value),
        lambda value: file.append("x", value),
        lambda value: file.create_dataset(None, data=value, dtype=dtype),
        lambda value: file.create_dataset(None, (1,), dtype, fillvalue=value),
        lambda value: file.attrs.create("a", value, dtype=dtype),
    ]
    # NumPy 1 itself crashes when it fails to parse an array of bytes as times.
    values = VALUES[:-1] if np.dtype(dtype).kind == "M" and np.__version__ < "2" else VALUES
    messages = []
    for number, use in enumerate(uses):
        for value in values:
            try:
                if not (number == 1 and value is TEXT):  # which would be the name of a field
                    use(value)
            except Exception as error:
                messages.append((number, str(error).replace(file.filename, "")))
    assert messages
    assert not [(n, it[:90]) for n, it in messages if len(it) > 300 or "np.void" in it]
