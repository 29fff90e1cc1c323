import h5py
import pytest

import h5bind
from h5bind import h5

# Identifiers, and the numbers of their kinds, depend on the libhdf5.
DRIVERS = "CORE DIRECT FAMILY LOG MPIO MULTI ROS3D SEC2 STDIO WINDOWS fileobj_driver"
VARYING = {*DRIVERS.split(), "ATTR", "GENPROP_CLS", "GENPROP_LST"}


@pytest.mark.parametrize("module", ["h5", "h5i", "h5s", "h5p", "h5fd", "h5z"])
def test_constants_have_the_values_of_h5py(module):
    expected = {
        name: value
        for name, value in vars(getattr(h5py, module)).items()
        if isinstance(value, int) and name not in VARYING
    }
    assert expected
    assert {name: getattr(getattr(h5bind, module), name) for name in expected} == expected


def test_the_loaded_library_is_of_the_series_compiled_against():
    assert h5.get_libversion()[:2] == h5.HDF5_VERSION_COMPILED_AGAINST[:2]
    assert h5.get_libversion() >= (1, 10, 8)


def test_there_is_one_configuration():
    assert h5.get_config() is h5bind.get_config()
    assert isinstance(h5.get_config(), h5.H5PYConfig)
