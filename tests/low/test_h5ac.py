import h5py
import pytest

from h5bind import h5, h5ac, h5p

FIELDS = [name for name in dir(h5py.h5ac.CacheConfig) if not name.startswith("_")]


def fields(config):
    return {name: getattr(config, name) for name in FIELDS}


def test_defaults_are_those_of_h5py():
    theirs = h5py.h5p.create(h5py.h5p.FILE_ACCESS).get_mdc_config()
    ours = h5p.create(h5p.FILE_ACCESS).get_mdc_config()
    expected = fields(theirs)
    if h5.get_config().mpi:  # a parallel libhdf5 has two of its own
        expected |= {"flash_multiple": 1.0, "min_clean_fraction": 0.3}
    # libhdf5 1.10 has its defaults in single precision.
    assert fields(ours) == pytest.approx(expected, rel=2**-23)


@pytest.mark.parametrize("name", [name for name in FIELDS if name != "version"])
def test_each_field_is_set_on_its_own(name):
    config = h5ac.CacheConfig()
    expected = fields(config) | {name: 1}
    setattr(config, name, 1)
    assert fields(config) == expected


def test_a_configuration_is_stored_only_if_valid():
    fapl = h5p.create(h5p.FILE_ACCESS)
    config = fapl.get_mdc_config()
    config.max_size = 2**26
    fapl.set_mdc_config(config)
    config.max_size = 1
    with pytest.raises(ValueError):
        fapl.set_mdc_config(config)
    assert fapl.get_mdc_config().max_size == 2**26
