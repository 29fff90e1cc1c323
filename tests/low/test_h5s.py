import pickle

import h5py
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from h5bind import h5s

SHAPE = (12, 12)


def pairs(low, high):
    return st.tuples(st.integers(low, high), st.integers(low, high))


slabs = st.tuples(pairs(0, 3), pairs(1, 3), pairs(2, 3), pairs(1, 2))  # start, count, stride, block
COMBINE = {
    h5s.SELECT_OR: np.logical_or,
    h5s.SELECT_AND: np.logical_and,
    h5s.SELECT_XOR: np.logical_xor,
    h5s.SELECT_NOTB: np.greater,
    h5s.SELECT_NOTA: np.less,
}


def with_slab(*slab, shape=SHAPE, module=h5s):
    space = module.create_simple(shape)
    space.select_hyperslab(*slab)
    return space


def with_points(points, shape=SHAPE, module=h5s):
    space = module.create_simple(shape)
    space.select_elements(points)
    return space


def mask_of_slab(*slab):
    mask = np.zeros(SHAPE, bool)
    axes = [
        [start + step * stride + inner for step in range(count) for inner in range(block)]
        for start, count, stride, block in zip(*slab, strict=True)
    ]
    mask[np.ix_(*axes)] = True
    return mask


def mask_of(space):
    mask = np.zeros(SHAPE, bool)
    if space.get_select_npoints():
        for (top, left), (bottom, right) in space.get_select_hyper_blocklist().tolist():
            mask[top : bottom + 1, left : right + 1] = True
    return mask


def summary(space):
    kind = space.get_select_type()
    bounds = space.get_select_bounds() if space.shape else None
    return space.shape, space.get_simple_extent_dims(True), kind, space.get_select_npoints(), bounds


def examples(module):
    irregular = with_slab((0, 0), (2, 2), module=module)
    irregular.select_hyperslab((5, 1), (1, 4), op=h5s.SELECT_OR)
    nothing = module.create_simple((3,))
    nothing.select_none()
    return [
        module.create(h5s.NULL),
        module.create(h5s.SCALAR),
        module.create_simple((3, 0), (h5s.UNLIMITED, 4)),
        nothing,
        irregular,
        with_slab((1, 1), (3, 3), (3, 3), module=module),
        with_points([(3, 4), (0, 1)], module=module),
    ]


def test_extents_and_selections_are_those_of_h5py():
    assert list(map(summary, examples(h5s))) == list(map(summary, examples(h5py.h5s)))


@given(slabs, slabs, st.sampled_from(list(COMBINE)))
def test_hyperslabs_combine_like_masks(first, second, op):
    expected = COMBINE[op](mask_of_slab(*first), mask_of_slab(*second))
    space = with_slab(*first)
    combined = space.combine_select(with_slab(*second), op)
    space.select_hyperslab(*second, op=op)
    for result in (space, combined):
        np.testing.assert_array_equal(mask_of(result), expected)
        assert result.get_select_npoints() == expected.sum()


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        (((0,), (1,), (2,)), ((0,), (2,), (2,)), [0, 2]),
        (((2,), (1,), (3,)), ((1,), (2,), (3,)), [1, 2, 4]),
        (((0,), (2,), (2,)), ((0,), (1,), (2,), (2,)), [0, 1, 2]),
    ],
)
def test_unions_that_libhdf5_gets_wrong_by_itself(file, first, second, expected):
    dataset = file.create_dataset("x", data=np.arange(9))
    space = with_slab(*first, shape=(9,))
    space.select_hyperslab(*second, op=h5s.SELECT_OR)
    values = np.full(len(expected), -1)
    dataset.id.read(h5s.create_simple(values.shape), space, values)
    assert values.tolist() == expected


def test_combining_dataspaces():
    first, second = ((0, 0), (2, 2), (1, 1), (1, 1)), ((1, 1), (3, 3), (1, 1), (1, 1))
    space = with_slab(*first)
    union = space.combine_select(with_slab(*second))
    np.testing.assert_array_equal(mask_of(union), mask_of_slab(*first) | mask_of_slab(*second))
    assert not union.is_regular_hyperslab()
    space.modify_select(space)
    np.testing.assert_array_equal(mask_of(space), mask_of_slab(*first))
    space.modify_select(with_slab(*second), h5s.SELECT_AND)
    assert space.get_select_bounds() == ((1, 1), (1, 1))


def test_regular_hyperslab():
    space = with_slab((1, 0), (2, 3), (5, 4), (3, 2))
    assert space.get_regular_hyperslab() == ((1, 0), (5, 4), (2, 3), (3, 2))
    assert space.get_select_hyper_nblocks() == 6
    assert space.select_shape_same(with_slab((2, 1), (2, 3), (5, 4), (3, 2)))
    assert not space.select_shape_same(with_slab((0, 0), (6, 6)))


def test_points_keep_their_order_in_any_array_layout():
    space = with_points(np.array([[5, 1], [6, 2]], ">i2").T)
    space.select_elements([(0, 0)], h5s.SELECT_PREPEND)
    assert space.get_select_elem_npoints() == 3
    assert space.get_select_elem_pointlist().tolist() == [[0, 0], [5, 6], [1, 2]]


def test_offsets_of_either_sign():
    space = with_slab((2, 2), (2, 2))
    space.offset_simple((-1, 9))
    assert space.get_select_bounds() == ((1, 11), (2, 12))
    assert not space.select_valid()
    space.offset_simple()
    assert space.get_select_bounds() == ((2, 2), (3, 3))


@pytest.mark.parametrize("make", [lambda: with_points([(1, 1)]), lambda: with_slab((1, 1), (2, 2))])
def test_a_new_rank_drops_the_selection(make):
    space = make()
    space.set_extent_simple((20, 20))
    assert space.get_select_bounds() == make().get_select_bounds()
    space.set_extent_simple((2,) * 6)
    assert space.get_select_npoints() == 64
    assert space.get_select_bounds() == ((0,) * 6, (1,) * 6)
    space.set_extent_none()
    assert (space.shape, space.get_select_npoints()) == (None, 0)


def test_copies():
    original = with_points([(1, 2)])
    copy, target = original.copy(), h5s.create_simple(SHAPE)
    target.select_copy(original)
    target.select_copy(target)
    original.select_all()
    assert copy.get_select_bounds() == target.get_select_bounds() == ((1, 2), (1, 2))
    target.select_copy(h5s.create_simple((50, 50)))
    assert target.get_select_npoints() == 144


def test_pickling_and_exchange_with_h5py():
    for ours in examples(h5s):
        assert summary(pickle.loads(pickle.dumps(ours))) == summary(ours)
        assert summary(h5py.h5s.decode(ours.encode())) == summary(ours)


def test_encoding_of_an_unlimited_selection():
    space = h5s.create_simple((4,), (h5s.UNLIMITED,))
    space.select_hyperslab((1,), (h5s.UNLIMITED,), (2,))
    assert h5s.decode(space.encode()).get_regular_hyperslab() == space.get_regular_hyperslab()


def test_every_truncated_encoding_is_refused():
    for space in examples(h5s):
        encoded = space.encode()
        for length in range(len(encoded)):
            with pytest.raises(ValueError, match="Not an encoded dataspace"):
                h5s.decode(encoded[:length])


@pytest.mark.parametrize(
    ("call", "error"),
    [
        (lambda s: h5s.create(9), ValueError),
        (lambda s: h5s.create_simple([1]), ValueError),
        (lambda s: h5s.create_simple((1,) * 33), ValueError),
        (lambda s: h5s.create_simple((1, 2), (1,)), ValueError),
        (lambda s: h5s.create_simple((-1,)), OverflowError),
        (lambda s: h5s.create_simple((None,)), TypeError),
        (lambda s: s.set_extent_simple((3,), (2,)), ValueError),
        (lambda s: s.select_hyperslab((0,), (1, 1)), ValueError),
        (lambda s: s.select_hyperslab((0, 0), (1, 1), block=(1, 1, 1)), ValueError),
        (lambda s: s.select_elements([1, 2]), ValueError),
        (lambda s: s.select_elements([(1, 2, 3)]), ValueError),
        (lambda s: s.offset_simple((1,)), ValueError),
        (lambda s: s.select_copy(with_points([(1,)], (3,))), ValueError),
        (lambda s: s.modify_select(with_slab((0,), (1,), shape=(3,))), ValueError),
        (lambda s: s.extent_copy(None), TypeError),
    ],
)
def test_bad_arguments_change_nothing(call, error):
    space = with_slab((1, 1), (2, 2))
    before = summary(space)
    with pytest.raises(error):
        call(space)
    assert summary(space) == before
