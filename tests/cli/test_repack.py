"""`h5bind repack`, whose copies h5py reads."""

import os
import shutil
import subprocess

import h5py
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.command import error_of, h5bind_command

import h5bind
from h5bind._tools import blocks

FIELD = np.arange(6000, dtype="f4").reshape(60, 100)
RECORD = np.dtype([("n", "i1"), ("to", h5py.ref_dtype), ("text", h5py.string_dtype())])


@pytest.fixture
def copy(path):
    return path.with_name("copy.h5")


@pytest.fixture
def repack(path, copy):
    """Repack, see that diff finds nothing, and open the copy in h5py."""

    def run(*words, warning=""):
        result = h5bind_command("repack", path, copy, "--force", *words)
        assert result.status == 0 and warning in result.err and bool(result.err) == bool(warning)
        assert h5bind_command("diff", path, copy) == (0, "", "")
        return h5py.File(copy)

    return run


@pytest.mark.parametrize("words", [[], ["--compression", "gzip"], ["--chunks", "7"]])
def test_everything_is_kept(path, copy, repack, words):
    with h5py.File(path, "w", userblock_size=512, track_order=True) as file:
        file["junk"] = np.zeros(100_000)
        field = file.create_dataset("z/field", data=FIELD, maxshape=(None, 100), fillvalue=-1)
        file["type"] = np.dtype("i2")
        file["type"].attrs["about"] = file["z"].ref
        scale = file.create_dataset("scale", data=np.arange(60), dtype=file["type"])
        scale.make_scale("rows")
        field.dims[0].attach_scale(scale)
        file["z/up"], file["again"] = file["/"], field
        file.update(soft=h5py.SoftLink("/z"), out=h5py.ExternalLink("o.h5", "/x"))
        file["records"] = np.array([(1, field.ref, "é"), (2, h5py.Reference(), "")], RECORD)
        file.create_dataset("regions", (1,), h5py.regionref_dtype)[0] = field.regionref[2, 3:5]
        file.create_dataset("ragged", (2,), h5py.vlen_dtype("i4"))[1] = [1, 2]
        file.update({"empty": h5py.Empty("f"), "none": np.zeros((0, 3)), b"\xff": "scalar"})
        layout = h5py.VirtualLayout((100,), "f4")
        layout[:] = h5py.VirtualSource(".", "z/field", FIELD.shape)[1]
        file.create_virtual_dataset("virtual", layout)
        file.attrs.update(z=np.arange(20_000), a=h5py.Empty("i"), m="text")
        del file["junk"]
        names = list(file)
    with open(path, "r+b") as raw:
        raw.write(b"MATLAB")

    with repack(*words) as file:
        assert (list(file), list(file.attrs)) == (names, ["z", "a", "m"])
        field = file["z/field"]
        assert (field[...] == FIELD).all() and (file["virtual"][...] == FIELD[1]).all()
        assert (field.maxshape, field.fillvalue) == ((None, 100), -1)
        assert (file["z/up"], file["again"], file["soft"]) == (file["/"], field, file["z"])
        assert file.get("out", getlink=True).filename == "o.h5"
        assert field.dims[0]["rows"] == file["scale"]
        assert h5py.h5ds.is_attached(field.id, file["scale"].id, 0)
        assert h5py.h5o.get_info(file["type"].id).rc == 2  # its name, and the scale
        assert file[file["type"].attrs["about"]] == file["z"]
        assert file[file["records"][0]["to"]] == field and not file["records"][1]["to"]
        assert field[file["regions"][0]].tolist() == [[203, 204]]
        assert file["virtual"].is_virtual
    assert copy.read_bytes().startswith(b"MATLAB")
    assert copy.stat().st_size < path.stat().st_size - 700_000


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("", ((10, 100), "gzip", 1, True, True)),
        ("--compression gzip:9", ((10, 100), "gzip", 9, True, True)),
        ("-c lzf --no-shuffle", ((10, 100), "lzf", None, False, True)),
        ("-c none", ((10, 100), None, None, False, True)),
        ("--chunks 7x500", ((7, 100), "gzip", 1, True, True)),
        ("--chunks none", (None, None, None, False, False)),
    ],
)
def test_storage(path, repack, words, expected):
    with h5py.File(path, "w") as file:
        options = {"compression": 1, "shuffle": True, "fletcher32": True}
        file.create_dataset("x", data=FIELD, chunks=(10, 100), **options)
    with repack(*words.split()) as file:
        x = file["x"]
        assert (x.chunks, x.compression, x.compression_opts, x.shuffle, x.fletcher32) == expected


def test_what_gains_nothing_is_not_compressed(path, repack):
    with h5py.File(path, "w") as file:
        file.update(large=FIELD, small=[1, 2], scalar=1, text=["x"] * 1000)
    with repack("-c", "gzip") as file:
        assert [name for name in file if file[name].compression] == ["large"]


@given(
    st.randoms(), st.sampled_from([None, ("v110", "v110")]), st.sampled_from(["", "-c lzf", "5,3"])
)
def test_partly_written_datasets(path, repack, monkeypatch, random, libver, change):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 300)
    expected = np.full((20, 30), 7, "i4")
    with h5py.File(path, "w", libver=libver) as file:
        dataset = file.create_dataset(
            "x",
            expected.shape,
            "i4",
            chunks=random.choice([(20, 30), (4, 7), (1, 30)]),
            maxshape=random.choice([None, (None, 30), (20, None), (None, None)]),
            compression=random.choice([None, "gzip", "lzf"]),
            fillvalue=7,
        )
        for _ in range(random.randrange(5)):
            row, column = random.randrange(20), random.randrange(30)
            dataset[row : row + 6, column:] = expected[row : row + 6, column:] = row
    with repack(*(["--chunks", change] if "," in change else change.split())) as file:
        assert (file["x"][...] == expected).all()


def test_a_huge_sparse_dataset_stays_small(path, copy, repack):
    with h5py.File(path, "w") as file:
        file.create_dataset("x", (10**15,), "i1", chunks=(100,))[10**14] = 1
    with repack("--chunks", 1000, "-c", "gzip") as file:
        assert file["x"][10**14] == 1 and copy.stat().st_size < 10_000


@pytest.mark.skipif(not shutil.which("h5diff"), reason="the HDF5 tools are not installed")
def test_types_that_numpy_lacks_keep_every_bit(path, copy, repack):
    wide, padded = h5py.h5t.STD_U64LE.copy(), h5py.h5t.C_S1.copy()
    wide.set_size(16)
    wide.set_precision(128)
    padded.set_size(16)
    padded.set_strpad(h5py.h5t.STR_SPACEPAD)
    raw = np.random.default_rng(0).integers(32, 127, (500, 16), "u1")
    space = h5py.h5s.create_simple((500,))
    with h5py.File(path, "w") as file:
        for name, datatype in [(b"wide", wide), (b"padded", padded)]:
            h5py.h5d.create(file.id, name, datatype, space).write(space, space, raw, datatype)
    with repack("-c", "gzip") as file:
        for name, datatype in [("wide", wide), ("padded", padded)]:
            found = np.zeros_like(raw)
            file[name].id.read(space, space, found, datatype)
            assert file[name].id.get_type() == datatype and (found == raw).all()
    assert subprocess.run(["h5diff", path, copy]).returncode == 0


def test_lossy_and_missing_filters_are_not_applied_again(path, repack):
    with h5py.File(path, "w") as file:
        file.create_dataset("lossy", data=FIELD / 7, scaleoffset=2, chunks=(9, 9))
        unknown = file.create_dataset("unknown", 4, "u1", compression=300, allow_unknown_filter=1)
        unknown.id.write_direct_chunk((0,), b"secret")
    with repack("--chunks", "5,5", warning="/lossy is copied as it is") as file:
        assert file["lossy"].chunks == (9, 9)
    with repack("-c", "gzip", warning="/unknown is copied as it is") as file:
        assert (file["lossy"].scaleoffset, file["lossy"].compression) == (None, "gzip")
        assert file["unknown"].id.read_direct_chunk((0,)) == (0, b"secret")


def test_a_reference_to_a_deleted_object_becomes_null(path, repack):
    with h5py.File(path, "w") as file:
        file.attrs["to"] = file.create_group("gone").ref
        file["kept"] = 1
        del file["gone"]
    with repack(warning="1 reference led nowhere") as file:
        assert not file.attrs["to"]


def test_a_copy_in_another_folder_warns_of_relative_names(path, tmp_path):
    with h5py.File(path, "w") as file:
        file["out"] = h5py.ExternalLink("beside.h5", "/")
    (tmp_path / "far").mkdir()
    assert "'beside.h5'" in h5bind_command("repack", path, tmp_path / "far" / "copy.h5").err


def test_nothing_is_overwritten_without_force(path):
    with h5py.File(path, "w") as file:
        file["x"] = FIELD
    before = path.read_bytes()
    assert "--force" in error_of(h5bind_command("repack", path, path))
    assert path.read_bytes() == before
    report = h5bind_command("repack", path, path, "-f", "-c", "gzip", "--json").json
    assert report == {"objects": 2, "bytes_before": len(before), "bytes_after": path.stat().st_size}
    with h5py.File(path) as file:
        assert file["x"].compression == "gzip" and (file["x"][...] == FIELD).all()


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        ("-c lzf", "/x"),
        ("-c brotli", "brotli"),
        ("-c gzip:12", "12"),
        ("-c lzf:1", "take a level"),
        ("--chunks 0,1", "above 0"),
        ("--chunks 1,1,1", "as many axes"),
        ("--chunks none -c gzip", "need chunks"),
    ],
)
def test_a_failure_leaves_the_target_as_it_was(path, copy, words, complaint):
    with h5bind.File(path, "w") as file:
        dataset = file.create_dataset("x", data=FIELD, chunks=(10, 100), compression="gzip")
        dataset.id.write_direct_chunk((50, 0), b"not gzip")
    copy.write_text("mine")
    assert complaint in error_of(h5bind_command("repack", path, copy, "-f", *words.split()))
    assert (copy.read_text(), len(os.listdir(path.parent))) == ("mine", 2)


@pytest.mark.parametrize("sizes", [(4, 4), (4, 8), (8, 4)])
def test_references_with_short_addresses(path, copy, sizes):
    fcpl = h5py.h5p.create(h5py.h5p.FILE_CREATE)
    fcpl.set_sizes(*sizes)
    with h5py.File(h5py.h5f.create(bytes(path), fcpl=fcpl)) as file:
        file["t"], file["y"] = [0.0, 0.5], [3, 4]
        file["y"].dims[0].attach_scale(file["t"])
        file.attrs.update(object=file["y"].ref, region=file["y"].regionref[1:])
    result = h5bind_command("repack", path, copy)
    assert (result.status, result.err) == (0, "")
    with h5py.File(copy) as file:
        assert file.id.get_create_plist().get_sizes() == sizes
        assert file[file["y"].attrs["DIMENSION_LIST"][0][0]] == file["t"]
        assert file[file["t"].attrs["REFERENCE_LIST"][0][0]] == file["y"]
        assert file[file.attrs["object"]] == file["y"]
        assert file["y"][file.attrs["region"]].tolist() == [4]


def test_string_fill_values_are_kept_whatever_the_storage(path, repack):
    text = h5py.string_dtype()
    with h5py.File(path, "w") as file:
        file["junk"] = ["junk"] * 100
        file.create_dataset("plain", (2,), text, fillvalue="a")[0] = "x"
        odd = {"compression": 300, "allow_unknown_filter": True}
        file.create_dataset("odd", (2,), text, fillvalue="b", **odd)
    with repack() as file:
        assert (file["plain"].fillvalue, file["odd"].fillvalue) == (b"a", b"b")


def test_a_scale_forgets_a_deleted_dataset(path, copy):
    with h5py.File(path, "w") as file:
        file["t"], file["y"], file["gone"] = [0.5], [3], [4]
        for name in ("gone", "y"):
            file[name].dims[0].attach_scale(file["t"])
        del file["gone"]
    assert "1 scale attachment" in h5bind_command("repack", path, copy).err
    with h5py.File(copy) as file:
        assert [file[user].name for user, _ in file["t"].attrs["REFERENCE_LIST"]] == ["/y"]
