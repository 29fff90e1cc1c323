import os

import numpy as np
import pytest

import h5bind
from h5bind import h5a, h5d, h5f, h5g, h5o, h5p, h5t

NOISE = np.random.default_rng(0).integers(0, 256, 50_000, dtype="u1")


def write_pending(file):
    """Leave half a chunk of noise unflushed."""
    dataset = file.create_dataset("noise", (100_000,), "u1", chunks=(100_000,), compression="lzf")
    dataset[: NOISE.size] = NOISE
    return dataset


def open_one_of_each(file_id):
    dataset = h5d.open(file_id, b"data")
    return [dataset, h5g.open(file_id, b"/"), h5a.open(dataset, b"a"), h5t.open(file_id, b"type")]


@pytest.fixture
def filled(path):
    with h5bind.File(path, "w") as file:
        file["data"] = [1, 2, 3]
        file["data"].attrs["a"] = 1
        file["type"] = np.dtype("i2")
    return path


def test_open_and_create(path):
    created = h5f.create(path, h5f.ACC_EXCL)
    assert (created.name, created.get_intent()) == (os.fsencode(path), h5f.ACC_RDWR)
    assert isinstance(created.get_create_plist(), h5p.PropFCID)
    assert os.path.samestat(os.fstat(created.get_vfd_handle()), path.stat())
    assert created.reopen() == created == h5g.open(created, b"/")
    created.close()
    assert h5f.is_hdf5(path)
    assert not h5f.is_hdf5(__file__)
    assert h5f.open(path, h5f.ACC_RDONLY).get_intent() == h5f.ACC_RDONLY
    with pytest.raises(FileExistsError):
        h5f.create(path, h5f.ACC_EXCL)


@pytest.mark.parametrize("function", [h5f.open, h5f.is_hdf5])
def test_a_missing_file(path, function):
    with pytest.raises(FileNotFoundError, match=path.name):
        function(path)


def test_close_leaves_the_objects_open(filled):
    file_id = h5f.open(filled)
    dataset = h5d.open(file_id, b"data")
    file_id.close()
    assert not file_id.valid
    assert dataset.shape == (3,)


def test_close_all_closes_only_what_came_through_the_identifier(filled):
    first, second = h5f.open(filled), h5f.open(filled)
    closed, kept = open_one_of_each(first), open_one_of_each(second)
    more_references = h5f.get_obj_ids(first, h5f.OBJ_ALL | h5f.OBJ_LOCAL)
    transient = kept[-1].copy()
    first._close_all()
    first._close_all()
    assert not any([first, *closed, *more_references])
    assert all([second, *kept, transient])
    assert kept[0].shape == (3,)
    second._close_all()
    assert not any(kept)
    h5f.create(filled).close()  # libhdf5 would refuse to truncate a file that is still open


@pytest.mark.parametrize(
    "use",
    [
        *(lambda d, g, a, t: d.shape, lambda d, g, a, t: d.dtype, lambda d, g, a, t: d.flush()),
        *(lambda d, g, a, t: d.get_storage_size(), lambda d, g, a, t: d.get_num_chunks()),
        *(lambda d, g, a, t: len(g), lambda d, g, a, t: list(g), lambda d, g, a, t: a.name),
        *(lambda d, g, a, t: t.dtype, lambda d, g, a, t: h5o.open(g, b"data")),
    ],
)
def test_objects_of_a_closed_file_raise(filled, use):
    file_id = h5f.open(filled)
    objects = open_one_of_each(file_id)
    file_id._close_all()
    with pytest.raises(ValueError, match=r"(?i)closed|not a datatype"):
        use(*objects)


def test_close_all_with_many_objects_opened_by_reference(file, path):
    groups = [file[file.create_group(str(number)).ref].id for number in range(500)]
    file.id._close_all()
    for group in groups:
        with pytest.raises(ValueError, match=f"{path.name}.*closed"):
            len(group)


def test_open_objects(same):
    def census(h5, file):
        kept = file["group"], file["null"], file["type"], file.attrs.get_id("pair")
        found = h5.h5f.get_obj_ids(file.id)
        assert len(found) == h5.h5f.get_obj_count(file.id) == len(kept) + 1
        return sorted(type(identifier).__name__ for identifier in found)

    assert same(census) == ["AttrID", "DatasetID", "FileID", "GroupID", "TypeCompoundID"]


def test_flush_writes_pending_chunks(file, path):
    dataset = write_pending(file)
    h5f.flush(dataset.id)
    copy = h5bind.File(h5f.open_file_image(path.read_bytes()))
    np.testing.assert_array_equal(copy["noise"][: NOISE.size], NOISE)


def test_size_counts_pending_chunks(file):
    dataset = write_pending(file)
    assert file.id.get_filesize() > NOISE.size
    assert dataset.id.valid


@pytest.mark.parametrize("libver", ["earliest", "v108", "latest"])
def test_image_holds_pending_chunks(path, libver):
    with h5bind.File(path, "w", libver=libver) as file:
        dataset = write_pending(file)
        copy = h5bind.File(h5f.open_file_image(file.id.get_file_image()))
        np.testing.assert_array_equal(copy[dataset.name][: NOISE.size], NOISE)


def test_images_are_independent_copies(filled):
    image = bytearray(filled.read_bytes())
    writable = h5f.open_file_image(image, h5f.FILE_IMAGE_OPEN_RW)
    read_only = h5f.open_file_image(image)
    h5g.create(writable, b"new")
    assert (b"new" in writable, b"new" in read_only) == (True, False)
    assert read_only.get_intent() == h5f.ACC_RDONLY
    assert image == filled.read_bytes()


def test_mount(filled, tmp_path):
    with h5bind.File(tmp_path / "parent.h5", "w") as parent, h5bind.File(filled) as child:
        parent.create_group("here")
        h5f.mount(parent.id, b"here", child.id)
        assert parent["here/data"][...].tolist() == [1, 2, 3]
        h5f.unmount(parent.id, b"here")
        assert "here/data" not in parent


def test_free_space(file):
    file["first"] = file["second"] = NOISE
    file["last"] = NOISE
    del file["first"]
    assert NOISE.size <= file.id.get_freespace() < 2 * NOISE.size


def test_metadata_cache(file):
    config = file.id.get_mdc_config()
    config.set_initial_size, config.initial_size = True, 3 * 2**20
    file.id.set_mdc_config(config)
    assert file.id.get_mdc_size()[0] == 3 * 2**20
    file.create_group("a")
    assert file.id.get_mdc_hit_rate() > 0
    file.id.reset_mdc_hit_rate_stats()
    assert file.id.get_mdc_hit_rate() == 0


@pytest.mark.skipif(h5bind.get_config().mpi, reason="a parallel libhdf5 has no page buffer")
def test_page_buffer_statistics(path):
    with h5bind.File(path, "w", fs_strategy="page") as file:
        file.create_group("a")
    with h5bind.File(path, page_buf_size=2**16) as file:
        assert "a" in file
        assert file.id.get_page_buffering_stats().meta.accesses > 0
        file.id.reset_page_buffering_stats()
        assert file.id.get_page_buffering_stats() == ((0,) * 5, (0,) * 5)


def test_swmr(path):
    with h5bind.File(path, "w", libver="latest") as file:
        dataset = write_pending(file)
        file.id.start_swmr_write()
        assert file.id.get_intent() == h5f.ACC_RDWR | h5f.ACC_SWMR_WRITE
        np.testing.assert_array_equal(dataset[: NOISE.size], NOISE)


@pytest.mark.parametrize(("libver", "low"), [("v108", h5f.LIBVER_V18), ("v110", h5f.LIBVER_V110)])
def test_keep_format(path, libver, low):
    h5bind.File(path, "w", libver=(libver, "latest")).close()
    fapl = h5p.create(h5p.FILE_ACCESS)
    fapl.set_libver_bounds(h5f.LIBVER_EARLIEST, h5f.LIBVER_LATEST)
    file_id = h5f.open(path, fapl=fapl)
    file_id._keep_format()
    assert file_id.get_access_plist().get_libver_bounds() == (low, h5f.LIBVER_LATEST)


@pytest.mark.parametrize(
    ("kind", "call"),
    [
        (OSError, lambda h5, f: h5.h5f.open(os.fsencode(__file__), h5f.ACC_RDONLY)),
        (OSError, lambda h5, f: h5.h5f.create(f.id.name)),
        (ValueError, lambda h5, f: h5.h5f.open_file_image(b"not HDF5")),
        (ValueError, lambda h5, f: h5.h5f.get_obj_count(5)),
        (TypeError, lambda h5, f: h5.h5f.get_obj_ids(f["group"].id)),
        (RuntimeError, lambda h5, f: f.id.get_page_buffering_stats()),
        (RuntimeError, lambda h5, f: f.id.start_swmr_write()),
    ],
)
def test_errors(both_raise, kind, call):
    both_raise(kind, call)


def test_the_flags_of_create_exclude_each_other(path):
    with pytest.raises(OSError, match=r"test\.h5.*exclude each other"):
        h5f.create(path, h5f.ACC_TRUNC | h5f.ACC_EXCL)
    assert not path.exists()
