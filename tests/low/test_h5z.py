import ctypes
import struct

import numpy as np
import pytest

import h5bind
from h5bind import h5, h5z

SIZE = ctypes.c_size_t
POINTER = ctypes.c_void_p
BOTH_WAYS = h5z.FILTER_CONFIG_ENCODE_ENABLED | h5z.FILTER_CONFIG_DECODE_ENABLED


@ctypes.CFUNCTYPE(SIZE, ctypes.c_uint, SIZE, POINTER, SIZE, POINTER, ctypes.POINTER(POINTER))
def reverse_bytes(flags, count, values, size, room, buffer):
    ctypes.memmove(buffer[0], ctypes.string_at(buffer[0], size)[::-1], size)
    return size


@pytest.mark.parametrize("code", [h5z.FILTER_DEFLATE, h5z.FILTER_SHUFFLE, h5z.FILTER_LZF])
def test_usual_filters_are_present(code):
    assert h5z.filter_avail(code)
    assert h5z.get_filter_info(code) == BOTH_WAYS


def test_a_registered_filter_is_run(path):
    function = ctypes.cast(reverse_bytes, POINTER).value
    fields = struct.pack("iiIIPPPP", h5z.CLASS_T_VERS, 401, 1, 1, 0, 0, 0, function)
    description = ctypes.create_string_buffer(fields)
    assert h5z.register_filter(ctypes.addressof(description))
    try:
        with h5bind.File(path, "w") as file:
            file.create_dataset("x", data=np.arange(4, dtype="u1"), chunks=(4,), compression=401)
        with h5bind.File(path) as file:
            assert file["x"].id.read_direct_chunk((0,)) == (0, b"\3\2\1\0")
            assert file["x"][:].tolist() == [0, 1, 2, 3]
    finally:
        assert h5z.unregister_filter(401)
    assert not h5z.filter_avail(401)


def test_refusals():
    with pytest.raises(ValueError):
        h5z.register_filter(0)
    with pytest.raises(ValueError):
        h5z.unregister_filter(h5z.FILTER_DEFLATE)
    with pytest.raises(RuntimeError):
        h5z.get_filter_info(402)
    with pytest.raises(RuntimeError, match="402"):
        h5z.unregister_filter(402)


def test_libhdf5_is_reached_through_the_module_file():
    version = [ctypes.c_uint() for _ in range(3)]
    ctypes.CDLL(h5z.__file__).H5get_libversion(*map(ctypes.byref, version))
    assert tuple(part.value for part in version) == h5.get_libversion()
