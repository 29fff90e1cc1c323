"""`Group.copy`: each copy is checked at once, and again by h5py after closing."""

import contextlib
import ctypes
import itertools

import h5py
import numpy as np
import pytest

import h5bind
from h5bind import h5o, h5r
from h5bind._high.operations import copying, data_copying
from h5bind._low import _copy_hazards

LIBVERS = {"earliest": ("earliest", "v110"), "v108": ("v108", "v110"), "v110": ("v110", "v110")}
OPTIONS = ["shallow", "expand_soft", "expand_external", "expand_refs", "without_attrs"]
TEXT = h5py.string_dtype()
RECORD = np.dtype([("n", "i1"), ("to", h5py.ref_dtype), ("pair", h5py.ref_dtype, (2,))])


class Trial:
    """A file that one of the libraries writes, and a file to copy to, which may be the same."""

    def __init__(self, folder, writer, libver, same_file):
        self.folder, self.writer, self.libver, self.same_file = folder, writer, libver, same_file
        self.source = folder / "source.h5"
        self.target = self.source if same_file else folder / "target.h5"

    def create(self, name="source.h5"):
        return self.writer.File(self.folder / name, "w", libver=self.libver)

    def copy(self, check, source="g", **options):
        """Copy to "copy", and call `check(file)` with each library."""
        with contextlib.ExitStack() as files:
            new = files.enter_context(h5bind.File(self.target, "a", libver=self.libver))
            old = new if self.same_file else files.enter_context(h5bind.File(self.source))
            for number in range(12):  # where a stale address would lead
                new[f"strangers/{number}"] = "stranger"
            old.copy(source, new, "copy", **options)
            check(new)
        # libhdf5 reads the string fill value of an unwritten chunk only if it may write.
        with h5py.File(self.target, "r+") as new:
            check(new)


@pytest.fixture(
    params=itertools.product([h5py, h5bind], LIBVERS, ["same", "other"]),
    ids=lambda case: f"{case[0].__name__}-{case[1]}-{case[2]}",
)
def trial(request, tmp_path):
    writer, libver, where = request.param
    return Trial(tmp_path, writer, LIBVERS[libver], where == "same")


@pytest.fixture
def other(tmp_path):
    with h5bind.File(tmp_path / "other.h5", "w") as opened:
        yield opened


def link_kinds(group):
    kinds = {}
    group.visititems_links(lambda name, link: kinds.update({name: type(link).__name__}))
    return kinds


def scales_of(dataset):
    return [[scale.name for scale in axis.values()] for axis in dataset.dims]


def users_of(scale):
    listed = scale.attrs.get("REFERENCE_LIST", [])
    return [(scale.file[reference].name, axis) for reference, axis in listed]


def with_sizes(path, size):
    fcpl = h5bind.h5p.create(h5bind.h5p.FILE_CREATE)
    fcpl.set_sizes(size, size)
    return h5bind.File(h5bind.h5f.create(path, fcpl=fcpl))


# ---- Links ----


def write_links(trial):
    with trial.create("far.h5") as far:
        far["x/y"], far["z"], far["x/soft"] = [5], [6], trial.writer.SoftLink("/z")
    with trial.create() as file:
        soft, external = trial.writer.SoftLink, trial.writer.ExternalLink
        file.update({"t": [1, 2], "out/d": [3], "g/d": [4], "g/sub/e": [7]})
        file["g/sub"].attrs["note"] = "kept"
        file["g"].update(
            one=soft("/t"),
            two=soft("/t"),
            near=soft("d"),
            up=soft("/g"),
            group=soft("/out"),
            nowhere=soft("/nowhere"),
            far=external("far.h5", "/x"),
            far_again=external("far.h5", "/x/y"),
            no_file=external("absent.h5", "/"),
        )


@pytest.mark.parametrize("option", OPTIONS)
@pytest.mark.parametrize("shallow", [False, True])
def test_links_are_expanded_as_by_h5py(trial, tmp_path, option, shallow):
    write_links(trial)
    options = {"shallow": shallow, option: True}
    # In the oldest format, h5py's copy is sound.
    oracle = Trial(tmp_path / "oracle", h5py, LIBVERS["earliest"], False)
    oracle.folder.mkdir()
    write_links(oracle)
    with h5py.File(oracle.source) as old, oracle.create("target.h5") as new:
        old.copy("g", new, **options)
        expected = link_kinds(new["g"]), dict(new["g/sub"].attrs)

    def check(file):
        assert (link_kinds(file["copy"]), dict(file["copy/sub"].attrs)) == expected

    trial.copy(check, **options)


def test_an_object_is_copied_once_however_it_is_reached(trial):
    write_links(trial)
    with trial.writer.File(trial.source, "a", libver=trial.libver) as file:
        file["g/ping"], file["g/pong"] = map(trial.writer.SoftLink, ["pong", "ping"])

    def check(file):
        copy = file["copy"]
        assert (copy["one"], copy["near"], copy["up"]) == (copy["two"], copy["d"], copy)
        assert copy["far/y"] == copy["far_again"] and copy["far/y"].file == file
        values = [copy[name][...].tolist() for name in ["one", "group/d", "far/y", "far/soft"]]
        assert values == [[1, 2], [3], [5], [6]]
        assert copy["one"] != file.get("t")
        left = {name for name, kind in link_kinds(copy).items() if kind != "HardLink"}
        assert left == {"nowhere", "no_file", "ping", "pong"}

    trial.copy(check, expand_soft=True, expand_external=True)


def test_a_copy_can_go_through_an_external_link(file, other, tmp_path):
    h5bind.File(tmp_path / "far.h5", "w").close()
    other["far"] = h5bind.ExternalLink("far.h5", "/")
    file["g/d"] = [1]
    file["g"].attrs["to"] = file["g/d"].ref
    file.copy("g", other, "far/new/g")
    with h5bind.File(tmp_path / "far.h5") as far:
        assert far[far["new/g"].attrs["to"]].name == "/new/g/d"


# ---- Strings and attributes ----


@pytest.mark.parametrize("options", [{}, {"without_attrs": True}, {"shallow": True}])
def test_string_fill_values_are_kept(trial, options):
    with trial.create() as file:
        storage = {"chunks": (2,), "maxshape": (None,), "compression": "gzip"}
        file.create_dataset("g/chunked", (5,), TEXT, fillvalue="n/a", **storage)[2] = "x"
        file.create_dataset("g/unwritten", (2,), TEXT, fillvalue="none")
        file.create_dataset("g/whole", data=["a", "b"], dtype=TEXT, fillvalue="?")

    def check(file):
        chunked = file["copy/chunked"]
        assert chunked[...].tolist() == [b"n/a", b"n/a", b"x", b"n/a", b"n/a"]
        assert (chunked.fillvalue, chunked.compression, chunked.maxshape) == (
            b"n/a",
            "gzip",
            (None,),
        )
        assert chunked.id.get_num_chunks() == 1
        assert file["copy/whole"][...].tolist() == [b"a", b"b"]
        assert file["copy/unwritten"].fillvalue == b"none"
        assert file["copy/unwritten"].id.get_storage_size() == 0

    trial.copy(check, **options)


@pytest.mark.parametrize("compression", ["lzf", "gzip"])
def test_compressed_strings(trial, compression):
    words = [b"%d" % number for number in range(21)]
    with trial.create() as file:
        for number in range(20):
            file.create_dataset(f"g/{number}", data=words, dtype=TEXT, compression=compression)

    def check(file):
        for dataset in file["copy"].values():
            assert (dataset[...].tolist(), dataset.compression) == (words, compression)

    trial.copy(check)


def test_a_committed_string_type(trial):
    with trial.create() as file:
        file["g/type"] = np.dtype("S6")

    def check(file):
        assert file["copy/type"].dtype == "S6"

    trial.copy(check)


def test_a_virtual_dataset_keeps_its_string_fill_value(file, other, tmp_path):
    with h5bind.File(tmp_path / "part.h5", "w") as part:
        part["d"] = ["a", "b"]
    layout = h5bind.VirtualLayout((3,), TEXT)
    layout[:2] = h5bind.VirtualSource(str(tmp_path / "part.h5"), "d", (2,))
    file.create_virtual_dataset("v", layout, fillvalue="n/a")
    file.copy("v", other)
    assert other["v"].is_virtual and other["v"][...].tolist() == [b"a", b"b", b"n/a"]


@pytest.mark.parametrize("track_order", [False, True])
def test_many_string_attributes(trial, track_order):
    names = [f"a{number}" for number in range(20, 0, -1)]
    with trial.create() as file:
        file.create_group("g", track_order=track_order).attrs.update({n: n for n in names})
        dataset = file.create_dataset("g/d", data=[1], track_order=track_order)
        dataset.attrs.update({name: name for name in names})

    def check(file):
        expected = [(name, name) for name in (names if track_order else sorted(names))]
        assert list(file["copy"].attrs.items()) == list(file["copy/d"].attrs.items()) == expected

    trial.copy(check)


def test_large_attributes_get_into_a_file_of_the_oldest_format(file, tmp_path):
    group = file.create_group("g")
    references = group.create_dataset("references", data=[group.ref], dtype=h5py.ref_dtype)
    group["plain"] = [1]
    for owner in (group, references, group["plain"]):
        owner.attrs["large"] = np.arange(20_000)
    with h5bind.File(tmp_path / "old.h5", "w", libver="earliest") as old:
        file.copy("g", old)
    with h5py.File(tmp_path / "old.h5") as old:
        for name in ("g", "g/references", "g/plain"):
            assert (old[name].attrs["large"] == np.arange(20_000)).all()


# ---- Dimension scales ----


def write_scales(trial):
    with trial.create() as file:
        file.update({"g/data": np.zeros((2, 2)), "g/inner": [1, 2], "outer": [3, 4]})
        file["user"] = [0, 0]
        file["g/inner"].make_scale("inner")
        file["outer"].make_scale("outer")
        for axis, scale in [(0, "outer"), (0, "g/inner"), (1, "outer")]:
            file["g/data"].dims[axis].attach_scale(file[scale])
        file["user"].dims[0].attach_scale(file["g/inner"])
        file["g/data"].dims[1].label = "across"


def test_a_copy_has_its_own_scales_and_shares_others_within_a_file(trial):
    write_scales(trial)

    def check(file):
        outer = ["/outer"] if trial.same_file else []
        assert scales_of(file["copy/data"]) == [[*outer, "/copy/inner"], outer]
        assert users_of(file["copy/inner"]) == [("/copy/data", 0)]
        assert file["copy/data"].dims[1].label == "across"
        if trial.same_file:
            assert users_of(file["outer"]) == [("/g/data", 0), ("/g/data", 1)]
            assert users_of(file["g/inner"]) == [("/g/data", 0), ("/user", 0)]

    trial.copy(check)


def test_expanding_references_brings_scales_but_not_their_other_users(trial):
    write_scales(trial)

    def check(file):
        data = file["copy"]
        values = [[scale[...].tolist() for scale in axis.values()] for axis in data.dims]
        assert values == [[[3, 4], [1, 2]], [[3, 4]]]
        assert users_of(data.dims[0]["outer"]) == [("/copy", 0), ("/copy", 1)]
        assert users_of(data.dims[0]["inner"]) == [("/copy", 0)]
        assert sum(name.startswith("~obj_pointed_by_") for name in file) == 2

    trial.copy(check, "g/data", expand_refs=True)


def test_a_scale_that_is_copied_alone_has_no_users(trial):
    write_scales(trial)

    def check(file):
        assert file["copy"].is_scale and "REFERENCE_LIST" not in file["copy"].attrs

    trial.copy(check, "outer")


def test_a_dataset_that_has_left_its_scales_behind_can_become_one(file, other):
    file["t"], file["y"] = [0.0, 0.5], [3, 4]
    file["y"].dims[0].attach_scale(file["t"])
    file.copy("y", other)
    other["y"].make_scale("y")
    assert other["y"].is_scale


def test_a_shared_scale_may_list_a_deleted_dataset(file):
    file["t"], file["y"], file["gone"], file["last"] = [0.0], [3], [4], [5]
    for name in ("gone", "y"):
        file[name].dims[0].attach_scale(file["t"])
    del file["gone"]
    file.copy("y", "copy")
    assert scales_of(file["copy"]) == [["/t"]]
    assert file[file["t"].attrs["REFERENCE_LIST"][1][0]] == file["y"]


def test_a_deleted_copy_leaves_no_trace_in_a_scale(file):
    file["t"], file["y"] = [0.0], [3]
    file["y"].dims[0].attach_scale(file["t"])
    file.copy("y", "copy")
    del file["copy"]
    file["y"].dims[0].detach_scale(file["t"])
    assert scales_of(file["y"]) == [[]]


def test_what_took_the_place_of_a_deleted_scale_does_not_become_one(file):
    file["t"], file["y"] = [0.0], [3]
    file["y"].dims[0].attach_scale(file["t"])
    del file["t"]
    file["stranger"] = [1.0]
    file.copy("y", "copy")
    assert not file["stranger"].attrs


@pytest.mark.parametrize("listed", ["of a cube", "text"])
def test_a_list_of_scales_that_does_not_fit_is_copied_but_not_followed(file, listed):
    file["t"], file["cube"], file["mean"] = [0.0], np.zeros((1,) * 8), [1.0]
    for axis in file["cube"].dims:
        axis.attach_scale(file["t"])
    file["mean"].attrs.update(file["cube"].attrs)
    if listed == "text":
        file["mean"].attrs["DIMENSION_LIST"] = ["t"]
    file.copy("mean", "copy")
    assert file["copy"][...].tolist() == [1.0]
    for use in (len, lambda axis: axis[0], lambda axis: axis.attach_scale(file["t"])):
        with pytest.raises(RuntimeError, match="DIMENSION_LIST is not"):
            use(file["copy"].dims[0])


# ---- References ----


def test_expanding_a_reference_to_a_deleted_group(file):
    file["d"] = [1]
    file["d"].attrs["to"] = file.create_group("gone").ref
    file["last"] = [2]
    del file["gone"]
    file.copy("d", "copy", expand_refs=True)
    assert list(file) == ["copy", "d", "last"] and not file["copy"].attrs["to"]


def test_a_copy_out_of_a_mounted_file(file, other):
    for each, word in (file, "parent"), (other, "child"):
        each.create_dataset("d", data=[word], compression="gzip").attrs["word"] = word
    h5bind.h5f.mount(file.create_group("mounted").parent.id, b"mounted", other.id)
    file.copy("mounted/d", "copy")
    h5bind.h5f.unmount(file.id, b"mounted")
    assert (file["copy"][0], file["copy"].attrs["word"]) == (b"child", "child")


def write_references(trial):
    """Store references to "/g/inner", "/outer" and nothing, in every kind of place."""
    with trial.create() as file:
        file["g/inner"], file["outer"] = [1, 2, 3], [4, 5, 6]
        targets, group = [file["g/inner"], file["outer"]], file["g"]
        plain = [*(target.ref for target in targets), trial.writer.Reference()]
        regions = [*(target.regionref[1:] for target in targets), trial.writer.RegionReference()]
        ragged = np.empty(2, h5py.vlen_dtype(h5py.ref_dtype))
        ragged[0], ragged[1] = (np.array(row, h5py.ref_dtype) for row in (plain, plain[:1]))
        for name, values in {
            "plain": np.array(plain, h5py.ref_dtype),
            "regions": np.array(regions, h5py.regionref_dtype),
            "records": np.array([(1, each, (each, each)) for each in plain], RECORD),
            "ragged": ragged,
        }.items():
            group.attrs[name] = values
            group.create_dataset(name, data=values, compression="gzip")


def reference_lists(group):
    for holder in (group, group.attrs):
        records = holder["records"][...]
        yield from (holder["plain"][...], holder["regions"][...], holder["ragged"][0])
        yield from (records["to"], records["pair"][:, 1])


def test_references_lead_to_the_original_within_a_file_and_else_to_the_copy_or_nowhere(trial):
    write_references(trial)

    def check(file):
        expected = ["/g/inner", "/outer", None] if trial.same_file else ["/copy/inner", None, None]
        for references in reference_lists(file["copy"]):
            assert [file[each].name if each else None for each in references] == expected
        region = file["copy/regions"][0]
        assert file[region][region].tolist() == [2, 3]

    trial.copy(check)


def test_expanded_references_lead_to_copies(trial):
    write_references(trial)

    def check(file):
        (brought,) = (name for name in file if name.startswith("~obj_pointed_by_"))
        for references in reference_lists(file["copy"]):
            names = [file[each].name if each else None for each in references]
            assert names == ["/copy/inner", f"/{brought}", None]
        region = file["copy"].attrs["regions"][1]
        assert file[region][region].tolist() == [5, 6]

    trial.copy(check, expand_refs=True)


def test_references_behind_an_external_link_are_of_that_file(trial):
    for name, value in [("far.h5", 1), ("source.h5", 2)]:  # with the same addresses
        with trial.create(name) as file:
            file["g/d"] = [value]
            file["g"].attrs["to"] = file["g/d"].ref
            file["g/far"] = trial.writer.ExternalLink("far.h5", "/g")

    def check(file):
        assert [file[file[name].attrs["to"]][0] for name in ("copy/far", "copy")] == [1, 2]

    trial.copy(check, expand_external=True)


def test_references_in_the_attributes_of_a_type(file, other):
    file["type"], file["about"] = np.dtype("i2"), [7]
    file["type"].attrs["about"] = file["about"].ref
    for name in "ab":
        file.create_dataset(f"g/{name}", data=[1, 2], dtype=file["type"], compression="gzip")
    file.copy("g", other, expand_refs=True)
    a, b = (h5bind.Datatype(other["g"][name].id.get_type()) for name in "ab")
    assert h5o.get_info(a.id).addr == h5o.get_info(b.id).addr
    assert other[a.attrs["about"]][0] == 7 and other["g/b"][...].tolist() == [1, 2]


def test_a_reference_as_a_fill_value_leads_to_no_stranger(file, other):
    file["target"], other["stranger"] = [1], [2]
    library, hid = ctypes.CDLL(h5r.__file__), ctypes.c_int64
    dcpl, datatype = h5bind.h5p.create(h5bind.h5p.DATASET_CREATE), h5bind.h5t.STD_REF_OBJ
    address = ctypes.c_uint64(h5o.get_info(file["target"].id).addr)
    assert library.H5Pset_fill_value(hid(dcpl.id), hid(datatype.id), ctypes.byref(address)) == 0
    h5bind.h5d.create(file.id, b"d", datatype, h5bind.h5s.create_simple((2,)), dcpl)
    file.copy("d", other)
    assert file[file["d"][0]] == file["target"] and not other["d"][0]
    file["again"] = file["d"]
    file.copy("/", other, "all")
    assert other[other["all/d"][0]] == other["all/target"] and other["all/again"] == other["all/d"]


@pytest.mark.skipif(h5bind.h5.get_libversion() < (1, 12), reason="needs HDF5 1.12's references")
@pytest.mark.parametrize("same_file", [False, True])
@pytest.mark.parametrize("expand_refs", [False, True])
def test_references_of_the_new_kind(file, other, same_file, expand_refs):
    file["g/inner"], file["outer"] = [1, 2, 3], [4, 5, 6]
    library, hid = ctypes.CDLL(h5r.__file__), ctypes.c_int64
    references, space = (hid * 8 * 2)(), file["g/inner"].id.get_space()
    space.select_hyperslab((1,), (2,))
    where = hid(file.id.id)
    assert library.H5Rcreate_region(where, b"g/inner", hid(space.id), hid(0), references[0]) == 0
    assert library.H5Rcreate_object(where, b"outer", hid(0), references[1]) == 0
    library.H5Tcopy.restype = hid
    datatype = h5bind.h5t.typewrap(library.H5Tcopy(hid.in_dll(library, "H5T_STD_REF_g")))
    stored = h5bind.h5d.create(file.id, b"g/d", datatype, h5bind.h5s.create_simple((2,)))
    assert library.H5Dwrite(*map(hid, (stored.id, datatype.id, 0, 0, 0)), references) == 0
    for reference in references:
        library.H5Rdestroy(reference)

    target = file if same_file else other
    file.copy("g", target, "copy", expand_refs=expand_refs)
    region, outer = target["copy/d"][...]
    assert target[region] == target["g/inner" if same_file and not expand_refs else "copy/inner"]
    assert target[region][region].tolist() == [2, 3]
    if expand_refs:
        assert target[outer] != file["outer"] and target[outer][0] == 4
    else:
        assert target[outer] == file["outer"] if same_file else not outer


@pytest.mark.parametrize("chunks", [None, (2, 3)])
def test_references_are_copied_in_blocks(file, other, monkeypatch, chunks):
    monkeypatch.setattr(data_copying, "_BLOCK_BYTES", 100)
    targets = [file.create_group(f"g/{number}").ref for number in range(35)]
    values = np.array(targets, h5py.ref_dtype).reshape(5, 7)
    file.create_dataset("g/d", data=values, chunks=chunks)
    file.copy("g", other)
    assert [other[each].name for each in other["g/d"][...].flat] == [f"/g/{n}" for n in range(35)]


@pytest.mark.parametrize("libver", LIBVERS.values())
@pytest.mark.parametrize("userblock_size", [0, 512])
@pytest.mark.parametrize("tracks", [False, True])
@pytest.mark.parametrize("neighbours", [0, 5, 20])
def test_one_reference_is_found_in_any_header(
    path, other, libver, userblock_size, tracks, neighbours
):
    cases = ["attribute", "record", "committed", "data"]
    with h5py.File(path, "w", libver=libver, userblock_size=userblock_size) as file:
        file["type"] = RECORD
        for case in cases:
            to = file.create_group(case).ref
            record = np.array((1, to, (to, to)), RECORD)
            data = record if case == "data" else 1
            options = {"track_order": tracks, "track_times": tracks}
            dataset = file[case].create_dataset("d", data=data, **options)
            for number in range(neighbours):
                dataset.attrs[f"a{number}"] = np.arange(40)
                file[f"{case}{number}"] = 1  # so that the header cannot grow in place
            if case != "data":
                value = to if case == "attribute" else record
                dataset.attrs.create("to", value, dtype=file["type"] if case == cases[2] else None)
    with h5bind.File(path) as file:
        for case in cases:
            file.copy(case, other)
            value = other[case]["d"][()] if case == "data" else other[case]["d"].attrs["to"]
            assert other[value if case == "attribute" else value["to"]] == other[case]
            assert not _copy_hazards.is_surely_plain_dataset(file[case].id, b"d", other.id)


@pytest.mark.parametrize("libver", LIBVERS.values())
@pytest.mark.parametrize("userblock_size", [0, 512])
@pytest.mark.parametrize("tracks", [False, True])
def test_common_datasets_are_recognized_without_being_opened(
    path, other, libver, userblock_size, tracks
):
    values = {"number": 1.5, "flags": [True, False], "bytes": np.array([b"a"]), "gzip": [1, 2]}
    with h5py.File(path, "w", libver=libver, userblock_size=userblock_size) as file:
        for name, value in values.items():
            options = {"compression": "gzip", "fillvalue": 7} if name == "gzip" else {}
            file.create_dataset(name, data=value, track_order=tracks, track_times=tracks, **options)
        for dataset in file.values():
            dataset.attrs.update(unit="m", valid=True, long=np.arange(200))
    with h5bind.File(path) as file:
        for name, value in values.items():
            assert _copy_hazards.is_surely_plain_dataset(file.id, name.encode(), other.id)
            file.copy(name, other)
            assert np.array_equal(other[name], value)
            assert other[name].attrs["unit"] == "m"


def test_a_header_is_not_taken_from_the_wrong_file(path, other, tmp_path):
    with h5py.File(path, "w") as near, h5py.File(tmp_path / "far.h5", "w") as far:
        near["d"], far["d"] = 1, 1
        assert h5py.h5o.get_info(near["d"].id).addr == h5py.h5o.get_info(far["d"].id).addr
        far["d"].attrs["to"] = far["d"].ref
        near["link"] = h5py.ExternalLink("far.h5", "/d")
    with h5bind.File(path) as near:
        near.copy("link", other, "copy")
    assert other[other["copy"].attrs["to"]] == other["copy"]


def test_a_header_may_be_newer_than_the_disk(file, other):
    file["d"] = 1
    file.flush()
    file["d"].attrs["to"] = file["d"].ref
    file.copy("d", other)
    assert other[other["d"].attrs["to"]] == other["d"]


# ---- Storage ----


def test_a_plain_copy_is_left_to_libhdf5(file, other, monkeypatch):
    monkeypatch.delattr(copying, "TreeCopier")
    file["g/text"], file["g/soft"] = ["a"], h5bind.SoftLink("/g/text")
    file["g"].attrs["note"] = "text"
    file.copy("g", other, expand_refs=True, expand_external=True)
    assert link_kinds(other["g"]) == {"soft": "SoftLink", "text": "HardLink"}


@pytest.mark.parametrize("sizes", [(8, 8), (4, 4), (4, 8), (8, 4)])
def test_chunks_are_not_decoded_whatever_the_size_of_addresses(path, tmp_path, sizes):
    with with_sizes(path, sizes[0]) as old, with_sizes(tmp_path / "new.h5", sizes[1]) as new:
        broken = old.create_dataset("g/broken", (4,), "u1", compression="gzip")
        broken.id.write_direct_chunk((0,), b"not gzip")
        old.create_dataset("g/lossy", data=np.arange(9) / 7, scaleoffset=2)
        old["g/plain"], old["g/text"], old["g/scale"] = [1, 2], ["a"], [0.5, 1.5]
        old["g/plain"].dims[0].attach_scale(old["g/scale"])
        lossy = old["g/lossy"].id.read_direct_chunk((0,))
        old.copy("g", new)
        assert scales_of(new["g/plain"]) == [["/g/scale"]]
        assert users_of(new["g/scale"]) == [("/g/plain", 0)]
    with h5py.File(tmp_path / "new.h5") as new:
        assert new["g/broken"].id.read_direct_chunk((0,)) == (0, b"not gzip")
        assert new["g/lossy"].id.read_direct_chunk((0,)) == lossy
        assert (new["g/plain"][...].tolist(), new["g/text"][0]) == ([1, 2], b"a")


def test_a_plain_copy_to_a_file_with_longer_addresses(path, tmp_path):
    with with_sizes(path, 4) as old, with_sizes(tmp_path / "new.h5", 8) as new:
        old.create_dataset("g/d", data=range(9), chunks=(2,)).attrs["x"] = [1, 2]
        old.copy("g", new)
    with h5py.File(tmp_path / "new.h5") as new:
        assert (new["g/d"][8], new["g/d"].attrs["x"][1]) == (8, 2)


# ---- Failures ----


@pytest.mark.parametrize("same_file", [False, True])
def test_a_failed_copy_leaves_nothing_behind(file, other, same_file):
    file["scale"], file["g/a"], file["g/large"] = [0.5], [1], np.zeros(100_000)
    file["g/a"].dims[0].attach_scale(file["scale"])
    broken = file.create_dataset("g/z", (2,), TEXT, fillvalue="?", compression="gzip")
    broken.id.write_direct_chunk((0,), b"not gzip")
    target = file if same_file else other
    target.flush()
    before = link_kinds(target), users_of(file["scale"])
    size = target.id.get_filesize()
    for options in ({}, {"expand_refs": True}, {}):
        with pytest.raises(OSError, match="/g/z"):
            file.copy("g", target, "new/copy", **options)
    assert (link_kinds(target), users_of(file["scale"])) == before
    target.flush()
    assert target.id.get_filesize() - target.id.get_freespace() < size + 100_000


def test_a_taken_name_is_refused_before_anything_is_brought_along(file, other):
    file["target"], other["g"] = [1], [2]
    file.create_group("g").attrs["to"] = file["target"].ref
    with pytest.raises(RuntimeError, match="name already exists"):
        file.copy("g", other, expand_refs=True)
    assert list(other) == ["g"]


def test_references_in_a_raw_file_are_not_given_to_another_file(file, other, tmp_path):
    raw = [(tmp_path / "raw", 0, 8)]
    file.create_dataset("d", (1,), h5py.ref_dtype, external=raw)[0] = file.ref
    with pytest.raises(ValueError, match="'/d'.*in a raw file"):
        file.copy("d", other)
    assert not len(other)


@pytest.mark.skipif(h5bind.h5.get_libversion() >= (1, 12), reason="later versions widen them")
@pytest.mark.skipif(h5py.version.hdf5_version_tuple < (1, 12), reason="it stores no short ones")
def test_short_references_that_cannot_be_widened_are_refused(path, other):
    fcpl = h5py.h5p.create(h5py.h5p.FILE_CREATE)
    fcpl.set_sizes(4, 4)
    with h5py.File(h5py.h5f.create(bytes(path), fcpl=fcpl)) as file:
        file.create_group("g").attrs["to"] = file.ref
    with h5bind.File(path) as file, pytest.raises(ValueError, match="references of 4 bytes"):
        file.copy("g", other)
    assert not len(other)


# ---- Open datasets ----


def read_through_libhdf5(dataset, corner):
    """Leave a chunk in libhdf5's cache, even one that was never written."""
    space, value = dataset.id.get_space(), np.zeros(1, dataset.dtype)
    space.select_hyperslab(corner, (1, 1))
    dataset.id.read(h5bind.h5s.create_simple((1,)), space, value)
    return value[0]


@pytest.mark.parametrize("holder", ["handle", "virtual"])
@pytest.mark.parametrize("source", ["g", "g/sparse", "beside"])
def test_a_huge_shape_with_few_chunks(file, other, holder, source):
    far, options = 1 << 29, {"compression": "gzip", "fletcher32": True, "fillvalue": 3}
    sparse = file.create_dataset("g/sparse", (2 * far, 2 * far), "i4", chunks=(50, 50), **options)
    sparse[0, 0], sparse[far, far], file["beside/d"] = 1, 2, 4
    opened = sparse
    if holder == "virtual":
        layout = h5bind.VirtualLayout((100, 100), "i4")
        layout[...] = h5bind.VirtualSource(sparse)[:100, :100]
        opened = file.create_virtual_dataset("virtual", layout)
        del sparse
    assert [read_through_libhdf5(opened, (at, at)) for at in (0, 60)] == [1, 3]
    file.copy(source, other, source)
    assert (opened[0, 0], opened.name) == (1, "/virtual" if holder == "virtual" else "/g/sparse")
    if source == "beside":
        assert other["beside/d"][()] == 4
    else:
        copy = other["g/sparse"]
        assert (copy[0, 0], copy[far, far], copy[60, 60], copy.id.get_num_chunks()) == (1, 2, 3, 2)


def test_one_of_many_open_datasets(file, other):
    values = np.arange(40000, dtype="i4").reshape(200, 200) // 1000
    options = {"chunks": (50, 50), "compression": "gzip", "fletcher32": True}
    datasets = [file.create_dataset(f"{n}/d", data=values + n, **options) for n in range(20)]
    for number, dataset in enumerate(datasets):
        assert read_through_libhdf5(dataset, (0, 0)) == number
    for number, dataset in enumerate(datasets):
        file.copy(dataset if number % 2 else str(number), other, f"{number}" + "/d" * (number % 2))
        assert np.array_equal(other[f"{number}/d"], values + number)


def test_libhdf5_expands_a_link_to_a_dataset_that_it_has_cached(file, other):
    values = np.arange(40000, dtype="i4").reshape(200, 200) // 1000
    options = {"chunks": (50, 50), "compression": "gzip", "fletcher32": True}
    dataset, file["g/soft"] = (
        file.create_dataset("d", data=values, **options),
        h5bind.SoftLink("/d"),
    )
    assert read_through_libhdf5(dataset, (0, 0)) == 0
    flags = h5bind.h5p.create(h5bind.h5p.OBJECT_COPY)
    flags.set_copy_object(h5o.COPY_EXPAND_SOFT_LINK_FLAG)
    h5o.copy(file.id, b"g", other.id, b"g", flags)
    assert np.array_equal(other["g/soft"], values)


@pytest.mark.parametrize("libver", LIBVERS.values())
def test_strings_are_plain_only_without_a_filter_and_a_fill_value(path, other, libver):
    cases = {"plain": {}, "filled": {"fillvalue": "x"}, "filtered": {"compression": "gzip"}}
    with h5py.File(path, "w", libver=libver) as file:
        for name, options in cases.items():
            file.create_dataset(name, data=["a", "b"], dtype=TEXT, **options)
        file.create_group("g/h").attrs["to"] = file.create_group("g/target").ref
    with h5bind.File(path) as file:
        for name in cases:
            is_plain = _copy_hazards.is_surely_plain_dataset(file.id, name.encode(), other.id)
            assert is_plain == (name == "plain")
        file.copy("/", other, "copy")
    assert [other["copy"][name][1] for name in cases] == [b"b"] * 3
    assert other["copy/filled"].fillvalue == b"x"
    assert other[other["copy/g/h"].attrs["to"]].name == "/copy/g/target"
