"""`h5bind salvage`, for each kind of damage."""

import os
import re
import resource
import signal
import struct

import h5py
import numpy as np
import pytest
from support.command import error_of, h5bind_command, h5bind_process
from support.moody_filter import add_encoded, install_moody_filter
from support.processes import python
from support.salvaging import flip, listed_in
from support.strategies import CODECS

import h5bind
from h5bind import h5d, h5o, h5p, h5s, h5t
from h5bind._tools.salvage import steps

VALUES = np.arange(1, 1001)
FORMATS = pytest.mark.parametrize("libver", ["earliest", "v108", "latest"])


@pytest.fixture
def saved(tmp_path):
    return tmp_path / "saved.h5"


def state_of(folder, but):
    files = [each for each in folder.iterdir() if each != but]
    return {each: (each.read_bytes(), each.stat().st_mtime_ns) for each in files}


def report_of(path, saved, *words):
    before = state_of(path.parent, but=saved)
    result = h5bind_command("salvage", path, saved, "--json", *words)
    assert result.err == ""
    report = result.json
    assert (result.status, report["ok"]) == (bool(report["lost"]), not report["lost"])
    assert state_of(path.parent, but=saved) == before
    assert not report["lost"] or listed_in(saved, report["list"]) == report["lost"]
    return report


def losses_of(path, saved, *words):
    lost = report_of(path, saved, *words)["lost"]
    return [(it["path"], it["kind"], it["attribute"] or it["region"]) for it in lost]


def read(path, name):
    with h5py.File(path) as file:
        return file[name][()]


def replace_once(path, old, new):
    data = path.read_bytes()
    assert data.count(old) == 1
    path.write_bytes(data.replace(old, new))


def spoil(path, offset):
    with open(path, "r+b") as raw:
        raw.seek(offset)
        raw.write(b"ZZZZ")


def offsets_of_chunks(dataset):
    return [dataset.id.get_chunk_info(n).byte_offset for n in range(dataset.id.get_num_chunks())]


@pytest.mark.parametrize("options", [{"compression": "gzip"}, {"fletcher32": True}])
def test_only_damaged_chunks_are_lost(path, saved, options):
    with h5bind.File(path, "w") as file:
        dataset = file.create_dataset("x", data=VALUES, chunks=100, fillvalue=-1, **options)
        offsets = offsets_of_chunks(dataset)
        file["sound"] = 1
    for number in (3, 4, 7):
        flip(path, offsets[number] + 20)
    status, out, _ = h5bind_command("salvage", path, saved)
    first, second, summary = out.splitlines()
    detail = "(inflate() failed): " if "compression" in options and "gzip" not in CODECS else ""
    assert first.startswith(f"/x: values lost at [300:500]: {detail}the chunk at (300,) is damaged")
    assert second.startswith("/x: values lost at [700:800]: ")
    assert (status, summary) == (1, f"{saved}: 3 objects, 2 losses, listed in /h5bind-salvage/lost")
    expected = VALUES.copy()
    expected[300:500] = expected[700:800] = -1
    with h5py.File(saved) as file:
        assert np.array_equal(file["x"], expected)
        assert dict(file["x"].attrs) == {"h5bind-salvage": "/h5bind-salvage/lost"}
        assert not file["sound"].attrs
        assert dict(file["h5bind-salvage"].attrs) == {"version": 1, "source": str(path)}
    [row, _] = listed_in(saved)
    assert list(row) == ["path", "attribute", "kind", "region", "reason"]
    assert list(row.values())[:4] == ["/x", "", "values", "300:500"]


@FORMATS
@pytest.mark.parametrize("userblock", [0, 1024])
def test_contiguous_data_is_kept_up_to_the_cut(path, saved, libver, userblock):
    values = np.arange(1, 100_001).reshape(100, 1000)
    with h5bind.File(path, "w", libver=libver, userblock_size=userblock) as file:
        file["x"] = values
        offset = file["x"].id.get_offset()
    os.truncate(path, offset + 8 * 7250 + 5)
    assert losses_of(path, saved) == [
        ("/x", "values", "7:8,250:1000"),
        ("/x", "values", "8:100,0:1000"),
    ]
    assert np.array_equal(read(saved, "x"), np.where(values <= 7250, values, 0))
    assert saved.stat().st_size < values.nbytes / 2


@FORMATS
@pytest.mark.parametrize("compression", [None, "lzf"])
def test_a_chunk_that_is_cut_does_not_end_in_zeros(path, saved, libver, compression):
    with h5bind.File(path, "w", libver=libver) as file:
        dataset = file.create_dataset("x", data=VALUES, chunks=100, compression=compression)
        offsets = offsets_of_chunks(dataset)
    os.truncate(path, offsets[7] - 1)
    assert losses_of(path, saved) == [("/x", "values", "600:1000")]
    assert np.array_equal(read(saved, "x"), np.where(VALUES <= 600, VALUES, 0))


@FORMATS
def test_headers_just_before_the_cut_are_read(path, saved, libver):
    with h5bind.File(path, "w", libver=libver, meta_block_size=1) as file:
        file.create_group("g").attrs["a"] = 1
        file.create_dataset("x", data=VALUES)
        offset = file["x"].id.get_offset()
    os.truncate(path, offset + 400)
    lost = losses_of(path, saved)
    with h5py.File(saved) as file:
        assert file["g"].attrs["a"] == 1
        assert (lost, file["x"][49]) == ([("/x", "values", "50:1000")], 50)


@pytest.mark.parametrize("values", [VALUES, ["text"] * 1000])
@pytest.mark.parametrize("length", [992, 1016])
def test_a_shape_that_does_not_fit_the_data(path, saved, values, length):
    with h5bind.File(path, "w", libver="earliest") as file:
        file.update(x=values, neighbour=VALUES)
        header = h5o.get_info(file["x"].id).addr
    data, shapes = path.read_bytes(), [struct.pack("<QQ", n, n) for n in (1000, length)]
    path.write_bytes(data[:header] + data[header:].replace(*shapes, 1))
    beyond = [("/x", "values", "1000:1016")] * (length > 1000)
    assert losses_of(path, saved) == [("/x", "unverified", ""), *beyond]


def test_strings_are_lost_one_by_one(path, saved):
    lines = [f"{number:5}" * 400 for number in range(100)]
    with h5bind.File(path, "w") as file:
        file["text"] = lines
    data = path.read_bytes()
    spoil(path, data.rindex(b"GCOL", 0, data.index(lines[50].encode())))
    [(_, kind, region)] = losses_of(path, saved)
    start, stop = map(int, region.split(":"))
    assert kind == "values" and 0 < start <= 50 < stop < 100
    lines[start:stop] = [""] * (stop - start)
    assert read(saved, "text").tolist() == [line.encode() for line in lines]


def test_a_heap_that_would_hang_libhdf5_costs_no_timeout(path, saved):
    with h5bind.File(path, "w") as file:
        file.attrs.update(a="first", b="other")
    flip(path, path.read_bytes().index(b"other") - 7)  # its size now leads into free space
    lost = report_of(path, saved)["lost"]
    assert [it["attribute"] for it in lost if "block of the heap" in it["reason"]] == ["a", "b"]


def test_objects_attributes_and_references(path, saved):
    with h5bind.File(path, "w") as file:
        file.update(bad=1, good=2, soft=h5bind.SoftLink("/good"))
        file["again"] = file["bad"]
        file["to"] = np.array([file["good"].ref, file["bad"].ref], h5bind.ref_dtype)
        file["good"].attrs.update(text="in the heap", number=3)
        header = h5o.get_info(file["bad"].id).addr
    for offset in (header, path.read_bytes().index(b"GCOL")):
        spoil(path, offset)
    assert losses_of(path, saved) == [
        ("/again", "object", ""),
        ("/bad", "object", ""),
        ("/good", "attribute", "text"),
        ("/to", "references", ""),
    ]
    with h5py.File(saved) as file:
        assert list(file["soft"].attrs) == ["h5bind-salvage", "number"]
        assert file[file["to"][0]].name == "/good" and not file["to"][1]


@FORMATS
@pytest.mark.parametrize("victim", ["/", "/outer"])
def test_the_members_of_a_lost_group_are_found(path, saved, libver, victim):
    with h5bind.File(path, "w", libver=libver) as file:
        file["outer/inner/x"] = VALUES
        child = file["outer" if victim == "/" else "outer/inner"]
        header, address = (h5o.get_info(each.id).addr for each in (file[victim], child))
    spoil(path, header)
    lost = losses_of(path, saved)
    found = f"/h5bind-salvage/found/{address}"
    assert lost[0] == (victim, "members" if victim == "/" else "object", "")
    assert [each for each in lost if each[1] == "name"] == [(found, "name", "")]
    assert np.array_equal(read(saved, f"{found}/{'inner/' * (victim == '/')}x"), VALUES)


@pytest.mark.parametrize("victim", ["/", "/type"])
def test_the_start_of_a_header_does_not_pass_for_the_whole(path, saved, victim):
    with h5bind.File(path, "w") as file:
        file["type"] = np.dtype("i2")
        file.create_dataset("a", 1, file["type"])
        file[victim].attrs["long"] = np.full(500, 77, "u1")
    flip(path, path.read_bytes().index(bytes([77] * 500)))
    assert victim in [where for where, _, _ in losses_of(path, saved)]


def test_a_group_is_listed_as_far_as_it_goes(path, saved):
    with h5bind.File(path, "w", libver="earliest") as file:
        file.update({f"x{number:02}": number for number in range(40)})
    spoil(path, path.read_bytes().rindex(b"SNOD"))
    assert losses_of(path, saved)[0] == ("/", "members", "")
    with h5py.File(saved) as file:
        named = [file[name][()] for name in file if name.startswith("x")]
        strays = [each[()] for each in file["h5bind-salvage/found"].values()]
    assert len(named) > 30 and named + strays == list(range(40))


def test_a_damaged_index_of_names_is_made_up_for(path, saved):
    with h5bind.File(path, "w", track_order=True) as file:
        for number in range(20, 0, -1):
            file.attrs[f"a{number}"] = number
    spoil(path, path.read_bytes().index(b"BTLF\0\x08"))
    assert losses_of(path, saved) == []
    with h5py.File(saved) as file:
        assert list(file.attrs.values()) == list(range(20, 0, -1))


class TestTheIndexOfChunks:
    """In the default format it has no checksum."""

    @pytest.fixture
    def offsets(self, path):
        with h5bind.File(path, "w") as file:
            options = {"chunks": 10, "fletcher32": True, "shuffle": True}
            return offsets_of_chunks(file.create_dataset("x", data=VALUES, **options))

    @staticmethod
    def entry(start, address, mask=0):
        return struct.pack("<IIQQQ", 84, mask, start, 0, address)

    def test_a_lost_node(self, path, saved, offsets):
        data = path.read_bytes()
        spoil(path, data.rindex(b"TREE", 0, data.index(self.entry(0, offsets[0]))))
        [(_, kind, region)] = losses_of(path, saved)
        stop = int(region.removeprefix("0:"))
        assert kind == "values" and stop < 1000
        assert np.array_equal(read(saved, "x"), np.where(stop < VALUES, VALUES, 0))

    @pytest.mark.parametrize("node", range(3), ids=["root", "leaf", "last leaf"])
    def test_a_count_of_entries_that_is_too_low(self, path, saved, offsets, node):
        data = bytearray(path.read_bytes())
        data[[match.end() for match in re.finditer(b"TREE\x01.", data)][node]] -= 1
        path.write_bytes(data)
        *_, (_, kind, region) = losses_of(path, saved)
        start, stop = map(int, region.split(":"))
        assert kind == "values" and np.array_equal(
            read(saved, "x") == 0, (start < VALUES) & (stop >= VALUES)
        )

    def test_a_dataset_that_has_shrunk_and_grown_is_sound(self, path, saved):
        with h5py.File(path, "w") as file:
            dataset = file.create_dataset("x", data=VALUES, chunks=(5,), maxshape=(None,))
            file.flush()
            dataset.resize((420,))
            dataset.resize((1000,))
        assert losses_of(path, saved) == []

    def test_a_chunk_in_the_place_of_another(self, path, saved, offsets):
        replace_once(path, self.entry(30, offsets[3]), self.entry(70, offsets[3]))
        lost = losses_of(path, saved)
        assert ("/x", "unverified", "") in lost
        assert any(kind == "values" and region.startswith("30:") for _, kind, region in lost)

    def test_the_address_of_another_chunk(self, path, saved, offsets):
        replace_once(path, self.entry(30, offsets[3]), self.entry(30, offsets[8]))
        assert losses_of(path, saved) == [("/x", "unverified", it) for it in ("30:40", "80:90")]

    def test_a_filter_that_is_said_to_be_skipped(self, path, saved, offsets):
        replace_once(path, self.entry(30, offsets[3]), self.entry(30, offsets[3], mask=1))
        assert losses_of(path, saved) == [("/x", "unverified", "30:40")]


def test_a_huge_sparse_dataset_with_a_damaged_index(path, saved):
    with h5bind.File(path, "w") as file:
        file.create_dataset("x", (10**9, 10**9), "u1", chunks=(4, 4))[10**8, 5] = 1
    assert losses_of(path, saved) == []
    spoil(path, path.read_bytes().index(b"TREE"))
    assert losses_of(path, saved, "-f") == [("/x", "values", f"0:{10**9},0:{10**9}")]


@pytest.mark.parametrize("offset", [2, 30, 37, 45], ids=["signature", "end", "root", "checksum"])
def test_a_damaged_superblock(path, saved, offset):
    with h5bind.File(path, "w") as file:
        file["x"] = VALUES
    flip(path, offset, 3)
    assert losses_of(path, saved)[0] == ("/", "unverified", "")
    assert np.array_equal(read(saved, "h5bind-salvage/found/48/x" if offset == 37 else "x"), VALUES)


def test_lossy_filters_do_not_round_twice(path, saved):
    hdf5plugin = pytest.importorskip("hdf5plugin")
    values = np.random.default_rng(0).random((20, 20))
    lossy = [{"scaleoffset": 2}, hdf5plugin.Zfp(rate=6), hdf5plugin.SZ3(absolute=0.1)]
    with h5py.File(path, "w") as file:
        for number, options in enumerate(lossy):
            file.create_dataset(str(number), data=values, chunks=(8, 8), **options)
    assert losses_of(path, saved) == []
    assert h5bind_command("diff", path, saved) == (0, "", "")


def test_chunks_of_a_missing_filter_are_copied_unread(path, saved):
    with h5bind.File(path, "w") as file:
        add_encoded(file, "x", b"data")
        add_encoded(file, "y", b"data")
        file["y"].id.write_direct_chunk((0,), b"bare", 1)
    assert losses_of(path, saved) == [("/x", "unverified", "")]
    with h5py.File(saved) as file:
        assert file["x"].id.read_direct_chunk((0,)) == (0, b"data")


def test_it_goes_on_after_a_crash_and_a_hang(path, saved, monkeypatch):
    with h5bind.File(path, "w") as file:
        add_encoded(file, "a", b"good", b"crsh", b"fine")
        add_encoded(file, "b", b"hang")
        file["z"] = VALUES
    install_moody_filter(path.parent, monkeypatch)
    lost = report_of(path, saved, "--timeout", 3)["lost"]
    assert [(it["path"], it["region"], it["reason"]) for it in lost] == [
        ("/a", "4:8", "reading it ended the process (Aborted)"),
        ("/b", "0:4", "reading it made no progress in 3 s (--timeout)"),
    ]
    assert np.array_equal(read(saved, "z"), VALUES)
    with h5py.File(saved) as file:
        assert [file["a"].id.read_direct_chunk((at,))[1] for at in (0, 8)] == [b"good", b"fine"]


def test_an_object_that_keeps_crashing_is_given_up(path, saved, monkeypatch):
    with h5bind.File(path, "w") as file:
        add_encoded(file, "a", b"good", *[b"crsh"] * 500)
        file["z"] = VALUES
    install_moody_filter(path.parent, monkeypatch)
    assert losses_of(path, saved) == [("/a", "values", "4:2004")]
    assert np.array_equal(read(saved, "z"), VALUES)


def test_a_file_that_keeps_crashing_is_given_up():
    class Parent:
        def send(self, *message):
            pass

    fatal = [(f"{address} open", "a crash") for address in range(1, steps.MOST_DEATHS + 1)]
    taker, outcomes = steps.Steps(steps.Order("", "", "", None, fatal), Parent()), []
    for address in range(steps.MOST_DEATHS + 2):
        try:
            with taker.take(address, "open"):
                outcomes.append("taken")
        except steps.Failure as failure:
            outcomes.append(str(failure).partition(",")[0])
    assert outcomes == ["taken", *["a crash"] * steps.MOST_DEATHS, "not tried"]


def test_the_cap_on_memory(path, saved):
    with h5bind.File(path, "w") as file:
        file.create_dataset("x", 10**8, "u1", chunks=10**8, compression="lzf")[0] = 1
    [loss] = report_of(path, saved, "--memory", 90)["lost"]
    assert loss["reason"] == "it needs more than 90 MB (--memory)"


def test_other_files_are_named_and_not_opened(path, saved):
    raw = path.with_name("raw")
    with h5bind.File(path, "w") as file:
        file.create_dataset("raw", data=VALUES, external=[(raw, 0, 8000)], fillvalue=5)
        offset = offsets_of_chunks(file.create_dataset("x", data=VALUES, fletcher32=True))[0]
        for name, source in [("a", (".", "v")), ("v", (".", "x")), ("w", (".", "raw"))]:
            layout = h5bind.VirtualLayout(1000, VALUES.dtype)
            layout[:] = h5bind.VirtualSource(*source, shape=(1000,))
            file.create_virtual_dataset(name, layout)
        space, dcpl = h5s.create_simple((1000,), (h5s.UNLIMITED,)), h5p.create(h5p.DATASET_CREATE)
        space.select_hyperslab((0,), (1,), (1,), (h5s.UNLIMITED,))
        dcpl.set_virtual(space, os.fsencode(path), b"raw", space)
        h5d.create(file.id, b"by name", h5t.NATIVE_INT64, space, dcpl)
        file["link"] = h5bind.ExternalLink(path.name, "/raw")
    flip(path, offset)
    lost = losses_of(path, saved)
    assert lost == [("/x", "values", "0:1000"), ("/v", "unverified", ""), ("/a", "unverified", "")]
    assert all(np.array_equal(read(saved, name), VALUES) for name in ("raw", "w", "link"))


def test_an_earlier_list_is_kept(path, saved):
    with h5bind.File(path, "w") as file:
        for name in "xy":
            file.create_dataset(name, data=VALUES, fletcher32=True)
        offset = offsets_of_chunks(file["x"])[0]
    flip(path, offset)
    first = report_of(path, saved)
    with h5bind.File(saved) as file:
        offset = offsets_of_chunks(file["y"])[0]
    flip(saved, offset)
    assert report_of(saved, path, "--force")["list"] == "/h5bind-salvage-2/lost"
    assert listed_in(path) == first["lost"]


def kill_writer(path, code):
    start = "import os, sys, h5bind, h5py, numpy as np; path = sys.argv[1]\n"
    done = python(f"{start}{code}\nos.kill(os.getpid(), 9)", path)
    assert done.returncode == -signal.SIGKILL, done.stderr


@pytest.mark.parametrize("library", ["h5py", "h5bind"])
@pytest.mark.parametrize("swmr", [False, True])
def test_a_file_that_is_flagged_as_open(path, saved, library, swmr):
    kill_writer(
        path,
        f"f = {library}.File(path, 'w', libver='latest')\n"
        "x = f.create_dataset('x', (0,), 'i8', maxshape=(None,), chunks=(100,))\n"
        f"{'f.swmr_mode = True' * swmr}\n"
        f"x.resize((1000,)); x[:] = np.arange(1, 1001); {'x' if swmr else 'f'}.flush()",
    )
    report = report_of(path, saved)
    assert report["ok"] and "its writer" in report["notes"][0]
    assert np.array_equal(read(saved, "x"), VALUES)


@pytest.mark.parametrize("library", ["h5py", "h5bind"])
def test_a_writer_that_died_between_flushes(path, saved, library):
    code = "f['x'] = np.arange(1, 1001); f.flush(); f['y'] = np.ones(10**6)"
    kill_writer(path, f"f = {library}.File(path, 'w'); {code}")
    report = report_of(path, saved)
    assert report["ok"] and "its writer" in report["notes"][0]
    with h5py.File(saved) as file:
        assert list(file) == ["x"] and np.array_equal(file["x"], VALUES)


def test_an_undo_file_is_used_if_it_fits(path, saved):
    code = "f['x'] = f['y'] = f['z'] = np.ones(10**6); f.flush(); f['x'][:] = 2"
    kill_writer(path, f"f = h5bind.File(path, 'w'); {code}")
    assert losses_of(path, saved) == [] and (read(saved, "x") == 1).all()
    os.truncate(path, 20_000_000)
    assert losses_of(path, saved, "-f")[-1] == ("/", "unverified", "")
    assert 2 in read(saved, "x")


@pytest.mark.parametrize("libver", ["earliest", "v108"])
def test_a_torn_file_is_read_with_its_journal_and_stays_torn(path, saved, libver):
    with h5bind.File(path, "w", libver=libver) as file:
        file["x"] = np.ones(5_000_000)
    kill_writer(path, "f = h5bind.File(path, 'a', transactional=True); f['x'][:] = 2")
    assert losses_of(path, saved) == []
    assert (read(saved, "x") == 1).all()
    path.with_name(f"{path.name}.h5bind-journal").write_bytes(b"spoilt")
    [loss] = report_of(path, saved, "-f")["lost"]
    assert "journal is damaged" in loss["reason"]
    path.with_name(f"{path.name}.h5bind-journal").unlink()
    assert losses_of(path, saved, "-f") == [("/", "unverified", "")]
    assert 2 in read(saved, "x")


def test_what_it_refuses(path, saved):
    def complaint(*words):
        return error_of(h5bind_command("salvage", *words))

    assert "No such file" in complaint(path, saved)
    assert "Not a regular file" in complaint(path.parent, saved)
    path.write_text("some text, and no HDF5")
    assert complaint(path, saved) == f"Unable to salvage '{path}' (file signature not found)"
    with h5bind.File(path, "w"):
        assert "open for writing" in complaint(path, saved)
    assert "both the source and the destination" in complaint(path, path, "--force")
    whole = path.read_bytes()
    path.write_bytes(whole[:40])
    assert "ends within its superblock" in complaint(path, saved)
    path.write_bytes(whole)
    assert os.listdir(path.parent) == [path.name]
    saved.write_text("precious")
    assert "--force" in complaint(path, saved) and saved.read_text() == "precious"


def test_a_full_disk_is_no_loss_but_an_error(path, saved):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    with h5bind.File(path, "w") as file:
        file["x"] = np.arange(100_000)
    message = error_of(h5bind_process("salvage", path, saved, preexec_fn=limit))
    assert "File too large" in message and saved.name in message
    assert os.listdir(path.parent) == [path.name]


def test_names_stay_text_and_many_regions_are_counted(path, saved):
    with h5bind.File(path, "w") as file:
        dataset = file.create_dataset(b"\x1b[2J\xff", data=VALUES, chunks=10, fletcher32=True)
        offsets = offsets_of_chunks(dataset)
    for offset in offsets[::2]:
        flip(path, offset)
    lines = h5bind_command("salvage", path, saved).out.splitlines()
    assert lines[10:-1] == ["/\\x1b[2J\\xff: values lost in 40 more places"]
    assert [row["path"] for row in listed_in(saved)] == ["/\x1b[2J\udcff"] * 50


@pytest.mark.parametrize("source", ["x", "./x", "soft"])
def test_a_virtual_dataset_is_doubted_however_it_names_its_source(path, saved, source):
    with h5py.File(path, "w") as file:
        dataset = file.create_dataset("x", data=VALUES, chunks=(100,), compression="gzip")
        file["soft"] = h5py.SoftLink("/x")
        layout = h5py.VirtualLayout(VALUES.shape, VALUES.dtype)
        layout[:] = h5py.VirtualSource(".", source, VALUES.shape)
        file.create_virtual_dataset("virtual", layout)
        offset = offsets_of_chunks(dataset)[1]
    spoil(path, offset + 10)
    assert ("/virtual", "unverified", "") in losses_of(path, saved)


def test_lost_values_read_as_the_fill_value_that_the_source_never_wrote(path, saved):
    options = {"chunks": (100,), "compression": "gzip", "fillvalue": -1, "fill_time": "never"}
    with h5py.File(path, "w") as file:
        offset = offsets_of_chunks(file.create_dataset("x", data=VALUES, **options))[1]
    spoil(path, offset + 10)
    assert losses_of(path, saved) == [("/x", "values", "100:200")]
    assert (read(saved, "x")[100:200] == -1).all()
