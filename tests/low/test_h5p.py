import h5py
import numpy as np
import pytest

import h5bind
from h5bind import h5d, h5f, h5fd, h5p, h5s, h5z

# For each class: the property, and arguments that its getter gives back.
SETTINGS = {
    "OBJECT_COPY": {"copy_object": (3,)},
    "LINK_CREATE": {"char_encoding": (1,), "create_intermediate_group": (True,)},
    "OBJECT_CREATE": {
        "attr_creation_order": (3,),
        "attr_phase_change": (20, 10),
        "obj_track_times": (False,),
    },
    "GROUP_CREATE": {"link_creation_order": (1,)},
    "FILE_CREATE": {
        "link_creation_order": (3,),
        "userblock": (2**33,),
        "sizes": (4, 2),
        "file_space_strategy": (1, True, 77),
        "file_space_page_size": (8192,),
    },
    "DATASET_CREATE": {
        "layout": (0,),
        "chunk": ((2, 3, 4),),
        "alloc_time": (1,),
        "fill_time": (1,),
        "external": (b"folder/" * 400, 2**40, 12),
    },
    "FILE_ACCESS": {
        "fclose_degree": (3,),
        "fapl_core": (512, False),
        "file_locking": (False, True),
        "libver_bounds": (1, 2),
        "alignment": (100, 4096),
        "meta_block_size": (9000,),
        "cache": (0, 11, 2**33, 0.5),
        "sieve_buf_size": (123,),
        "page_buffer_size": (65536, 10, 20),
    },
    "LINK_ACCESS": {"nlinks": (3,), "elink_prefix": (b"caf\xe9",), "elink_acc_flags": (1,)},
    "DATASET_ACCESS": {
        "chunk_cache": (7, 2**33, 0.25),
        "efile_prefix": (b"${ORIGIN}",),
        "virtual_prefix": (b"x" * 3000,),
        "virtual_view": (0,),
        "virtual_printf_gap": (5,),
    },
    "DATASET_XFER": {},
}


@pytest.mark.parametrize(
    ("kind", "name"), [(kind, name) for kind in SETTINGS for name in SETTINGS[kind]]
)
def test_a_setting_comes_back_and_is_copied(kind, name):
    arguments = SETTINGS[kind][name]
    plist = h5p.create(getattr(h5p, kind))
    untouched = plist.copy()
    getattr(plist, f"set_{name}")(*arguments)
    expected = arguments if len(arguments) > 1 else arguments[0]
    assert getattr(plist.copy(), f"get_{name}")() == expected
    assert plist != untouched


@pytest.mark.parametrize("kind", SETTINGS)
def test_classes(kind):
    cls = getattr(h5p, kind)
    plist = h5p.create(cls)
    lineage = [base.__name__ for base in type(h5py.h5p.create(getattr(h5py.h5p, kind))).__mro__]
    assert [base.__name__ for base in type(plist).__mro__] == lineage
    assert type(plist) is getattr(h5p, lineage[0])
    assert plist == h5p.create(cls) != cls
    assert [other for other in SETTINGS if plist.get_class() == getattr(h5p, other)] == [kind]
    assert {cls: kind}[plist.get_class()] == kind
    with pytest.raises(TypeError):
        hash(plist)


def test_filters():
    dcpl = h5p.create(h5p.DATASET_CREATE)
    dcpl.set_scaleoffset(h5z.SO_INT, 3)
    dcpl.set_shuffle()
    dcpl.set_deflate()
    dcpl.set_fletcher32()
    assert dcpl.all_filters_avail()
    dcpl.set_filter(400, h5z.FLAG_OPTIONAL, tuple(range(200)))
    assert [dcpl.get_filter(index)[0] for index in range(dcpl.get_nfilters())] == [6, 2, 1, 3, 400]
    assert dcpl.get_filter(2) == (1, h5z.FLAG_OPTIONAL, (5,), b"deflate")
    assert dcpl.get_filter_by_id(400) == (h5z.FLAG_OPTIONAL, tuple(range(200)), b"")
    dcpl.remove_filter(400)
    assert dcpl.get_filter_by_id(400) is None
    dcpl.set_szip(h5z.SZIP_NN_OPTION_MASK, 8)
    assert dcpl.get_filter_by_id(h5z.FILTER_SZIP)[1][1] == 8


def test_fill_value():
    dcpl = h5p.create(h5p.DATASET_CREATE)
    assert dcpl.fill_value_defined() == h5d.FILL_VALUE_DEFAULT
    dcpl.set_fill_value(np.array(7, ">i2"))
    value = np.zeros(1)
    dcpl.get_fill_value(value)
    assert value[0] == 7
    assert dcpl.fill_value_defined() == h5d.FILL_VALUE_USER_DEFINED


def test_virtual_mappings():
    dcpl = h5p.create(h5p.DATASET_CREATE)
    target = h5s.create_simple((9,))
    target.select_hyperslab((4,), (3,))
    dcpl.set_virtual(target, "é.h5".encode(), b"caf\xe9", h5s.create_simple((3,)))
    assert dcpl.get_virtual_count() == 1
    assert (dcpl.get_virtual_filename(), dcpl.get_virtual_dsetname()) == ("é.h5", "caf\udce9")
    assert dcpl.get_virtual_vspace().get_select_bounds() == ((4,), (6,))
    assert dcpl.get_virtual_srcspace().shape == (3,)
    with pytest.raises(ValueError):
        dcpl.get_virtual_filename(1)


def test_lists_within_lists():
    inner, fapl = h5p.create(h5p.FILE_ACCESS), h5p.create(h5p.FILE_ACCESS)
    inner.set_fapl_stdio()
    fapl.set_fapl_family(1000, inner)
    size, member = fapl.get_fapl_family()
    assert (fapl.get_driver(), size, member.get_driver()) == (h5fd.FAMILY, 1000, h5fd.STDIO)
    lapl = h5p.create(h5p.LINK_ACCESS)
    assert (lapl.get_elink_fapl(), lapl.get_elink_prefix()) == (None, b"")
    lapl.set_elink_fapl(inner)
    assert lapl.get_elink_fapl().get_driver() == h5fd.STDIO


def test_file_image_is_copied(path):
    with h5py.File(path, "w") as file:
        file["x"] = 5
    image = bytearray(path.read_bytes())
    fapl = h5p.create(h5p.FILE_ACCESS)
    fapl.set_fapl_core(backing_store=False)
    fapl.set_file_image(image)
    image.clear()
    with h5bind.File(h5f.open(b"an image", h5f.ACC_RDONLY, fapl)) as file:
        assert file["x"][()] == 5


def test_split_driver(tmp_path):
    fapl = h5p.create(h5p.FILE_ACCESS)
    fapl.set_fapl_split(b"%s.meta", raw_ext=b".raw")
    h5f.create(bytes(tmp_path / "f"), fapl=fapl).close()
    assert sorted(path.name for path in tmp_path.iterdir()) == ["f.meta", "f.raw"]


def test_log_driver_with_tables_smaller_than_the_file(path, tmp_path):
    fapl = h5p.create(h5p.FILE_ACCESS)
    with pytest.warns(UserWarning, match="LOG_FLAVOR"):
        fapl.set_fapl_log(tmp_path / "log", h5fd.LOG_ALL, 16)
    with h5bind.File(h5f.create(bytes(path), fapl=fapl)) as file:
        file["x"] = np.arange(100_000)
    assert "Written" in (tmp_path / "log").read_text()


def test_direct_driver_works_or_says_that_it_is_absent():
    fapl = h5p.create(h5p.FILE_ACCESS)
    if h5fd.DIRECT == -1:
        with pytest.raises(NotImplementedError, match="direct driver"):
            fapl.set_fapl_direct()
    else:
        fapl.set_fapl_direct(512, 1024, 4096)
        assert fapl.get_fapl_direct() == (512, 1024, 4096)


def test_superblock_version(path):
    fapl = h5p.create(h5p.FILE_ACCESS)
    fapl.set_libver_bounds(h5f.LIBVER_EARLIEST, h5f.LIBVER_LATEST)
    file = h5f.create(bytes(path), fapl=fapl)
    assert file.get_create_plist().get_version() == (0, 0, 0, 0)
    file.close()


@pytest.mark.parametrize(
    ("kind", "method", "arguments", "error"),
    [
        ("FILE_CREATE", "set_userblock", (3,), ValueError),
        ("FILE_CREATE", "set_userblock", (-1,), OverflowError),
        ("DATASET_CREATE", "set_chunk", ([1],), ValueError),
        ("DATASET_CREATE", "set_chunk", ((1,) * 40,), ValueError),
        ("DATASET_CREATE", "set_chunk", ((0,),), ValueError),
        ("DATASET_CREATE", "get_chunk", (), ValueError),
        ("DATASET_CREATE", "get_filter", (0,), ValueError),
        ("DATASET_CREATE", "get_filter", (-1,), ValueError),
        ("DATASET_CREATE", "set_filter", (400, 0, (-1,)), OverflowError),
        ("DATASET_CREATE", "get_external", (), ValueError),
        ("DATASET_CREATE", "set_external", (b"a\0b", 0, 1), ValueError),
        ("DATASET_CREATE", "set_fill_value", (1,), TypeError),
        ("FILE_ACCESS", "set_driver", (5,), ValueError),
        ("FILE_ACCESS", "set_fileobj_driver", (h5fd.CORE, None), ValueError),
        ("FILE_ACCESS", "set_fapl_split", (b"%s%s",), ValueError),
        ("FILE_ACCESS", "set_fapl_ros3", (b"x" * 33,), ValueError),
        ("FILE_ACCESS", "set_file_image", ("text",), TypeError),
        ("FILE_ACCESS", "set_file_image", (np.zeros(8)[::2],), ValueError),
        ("FILE_ACCESS", "set_mdc_config", (None,), TypeError),
        ("LINK_ACCESS", "set_elink_prefix", (None,), TypeError),
    ],
)
def test_bad_arguments_change_nothing(kind, method, arguments, error):
    plist = h5p.create(getattr(h5p, kind))
    with pytest.raises(error):
        getattr(plist, method)(*arguments)
    assert plist == h5p.create(getattr(h5p, kind))
