"""A MultiBlockSlice selects the same elements whatever kind of number it is made of."""

import numpy as np
import pytest

import h5bind

each_layout = pytest.mark.parametrize("options", [{}, {"chunks": (7,), "compression": "gzip"}])


@each_layout
@pytest.mark.parametrize("number", [int, float, np.uint64, np.int8])
def test_reading_and_writing(file, options, number):
    values, selected = np.arange(300), [1, 2, 101, 102, 201, 202]
    dataset = file.create_dataset("d", data=values, **options)
    blocks = h5bind.MultiBlockSlice(number(1), number(100), None, number(2))
    assert dataset[blocks].tolist() == selected
    dataset[blocks] = values[selected] = -1
    assert dataset[...].tolist() == values.tolist()


@each_layout
def test_attributes_that_were_set_later(file, options):
    dataset = file.create_dataset("d", data=np.arange(10), **options)
    blocks = h5bind.MultiBlockSlice(0, 4, 2, 2)
    blocks.start = np.uint64(1)
    assert dataset[blocks].tolist() == [1, 2, 5, 6]
    blocks.start = -20
    with pytest.raises(IndexError, match="out of range"):
        dataset[blocks]
