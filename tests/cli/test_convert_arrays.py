"""`h5bind convert` to and from .npy and .npz, and what holds for every conversion."""

import io
import os
import zipfile
from pathlib import Path

import h5py
import numpy as np
import pytest
from support.command import error_of, h5bind_command, h5bind_process

import h5bind
from h5bind._tools import blocks

CUBE = np.arange(60 * 70 * 80, dtype="f4").reshape(60, 70, 80)
ARRAYS = {
    "cube": CUBE,
    "fortran": np.asfortranarray(CUBE),
    "big-endian": np.arange(5, dtype=">i2"),
    "scalar": np.array(2.5),
    "empty": np.zeros((0, 3)),
    "bool": np.array([True, False]),
    "complex": np.array([1 + 2j]),
    "bytes": np.array([b"ab", b"\xff"]),
    "text": np.array([["ab", "折り紙"]]),
    "dates": np.array(["2024-01-15", "NaT"], "M8[s]"),
    "records": np.array([(1, (2, 3), "é")], [("a", "u1"), ("b", "f8", 2), ("時", "U2")]),
}


@pytest.fixture(autouse=True)
def _in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def convert(*words):
    result = h5bind_command("convert", *words)
    assert result.status == 0, result
    return result


def assert_same(actual, expected):
    assert (actual.shape, actual.dtype.kind) == (expected.shape, expected.dtype.kind)
    for name in expected.dtype.names or ():
        assert_same(actual[name], expected[name])
    if not expected.dtype.names:
        assert actual.dtype == expected.dtype or expected.dtype.kind == "U"
        np.testing.assert_array_equal(actual, expected)


@pytest.mark.filterwarnings("ignore:Stored array in format 3.0")
@pytest.mark.parametrize("options", [[], ["--compression", "gzip"]], ids=["plain", "gzip"])
@pytest.mark.parametrize("name", ARRAYS)
def test_an_npy_file_goes_there_and_back(name, options):
    np.save("in.npy", ARRAYS[name])
    convert("in.npy", "a.h5", "--dataset", "deep/x", *options)
    convert("a.h5", "out.npy")
    assert_same(np.load("out.npy"), ARRAYS[name])
    if ARRAYS[name].dtype.kind in "biufcS":
        with h5py.File("a.h5") as file:
            assert_same(file["deep/x"][...], ARRAYS[name])


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_an_npz_file_goes_there_and_back(save):
    arrays = {"cube": CUBE, "a/text": ARRAYS["text"], "a/scalar": ARRAYS["scalar"]}
    save("in.npz", **arrays)
    report = convert("in.npz", "a.h5", "--compression", "gzip:1", "--json").json
    assert report["datasets"][0] == {"path": "/cube", "shape": [60, 70, 80], "type": "float32"}
    with h5py.File("a.h5") as file:
        assert (file["cube"].compression, file["cube"].compression_opts) == ("gzip", 1)
    convert("a.h5", "out.npz", "--compression", "gzip")
    assert os.path.getsize("out.npz") < CUBE.nbytes / 2
    with np.load("out.npz") as back:
        assert sorted(back) == sorted(arrays)
        for name, array in arrays.items():
            assert_same(back[name], array)
    convert("a.h5", "part.npz", "--dataset", "a")
    with np.load("part.npz") as back:
        assert sorted(back) == ["scalar", "text"]


@pytest.mark.parametrize("chunks", [(60, 7, 8), (7, 70, 80), None])
def test_a_dataset_of_many_blocks_comes_out_in_order(monkeypatch, chunks):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 20_000)
    with h5bind.File("a.h5", "w") as file:
        file.create_dataset("x", data=CUBE, chunks=chunks, compression=chunks and "lzf")
    convert("a.h5", "out.npy")
    assert_same(np.load("out.npy"), CUBE)
    assert sorted(os.listdir()) == ["a.h5", "out.npy"]


class Bomb:
    def __reduce__(self):
        return os.mkdir, ("unpickled",)


@pytest.mark.parametrize("name", ["in.npy", "in.npz"])
def test_objects_are_refused_and_never_unpickled(name):
    (np.save if name == "in.npy" else np.savez)(name, np.array([Bomb()], object))
    assert "array of objects" in error_of(h5bind_command("convert", name, "a.h5"))
    assert os.listdir() == [name]


@pytest.mark.parametrize(
    ("name", "keep", "complaint"),
    [
        ("in.npy", -1, "in.npy is truncated"),
        ("in.npy", 20, "in.npy is not a readable .npy file"),
        ("in.npy", 0, "in.npy is not a readable .npy file"),
        ("in.npz", -30, "in.npz is damaged"),
    ],
)
def test_a_file_that_was_cut_short_is_refused(name, keep, complaint):
    (np.save if name == "in.npy" else np.savez)(name, CUBE)
    Path(name).write_bytes(Path(name).read_bytes()[:keep])
    assert complaint in error_of(h5bind_command("convert", name, "a.h5"))
    assert os.listdir() == [name]


def test_a_changed_byte_in_an_archive_is_noticed():
    np.savez("in.npz", x=CUBE)
    content = bytearray(Path("in.npz").read_bytes())
    content[len(content) // 2] ^= 1
    Path("in.npz").write_bytes(content)
    assert "in.npz is damaged" in error_of(h5bind_command("convert", "in.npz", "a.h5"))


def test_no_member_of_an_archive_leads_out_of_its_folder():
    with h5bind.File("a.h5", "w") as file:
        for name in ["../../up", "a/.. /b", "..\\back", "C:x", "100%", "v1.2/ok"]:
            file[name] = [1]
    convert("a.h5", "out.npz")
    with zipfile.ZipFile("out.npz") as archive:
        assert sorted(archive.namelist()) == [
            "%2E./%2E./up.npy",
            "..%5Cback.npy",
            "100%25.npy",
            "C%3Ax.npy",
            "a/%2E. /b.npy",
            "v1.2/ok.npy",
        ]


def test_no_member_of_an_archive_leads_out_of_its_group():
    np.save(content := io.BytesIO(), [1])
    with zipfile.ZipFile("in.npz", "w") as archive:
        for name in ["/root.npy", "../up.npy"]:
            archive.writestr(name, content.getvalue())
    report = convert("in.npz", "a.h5", "--dataset", "g", "--json").json
    assert [dataset["path"] for dataset in report["datasets"]] == ["/g/root", "/g/../up"]
    assert sorted(os.listdir()) == ["a.h5", "in.npz"]


@pytest.fixture
def mixed():
    with h5bind.File("a.h5", "w") as file:
        file["cube"] = CUBE[:2, :2, :2]
        file["words"] = ["a", "crème"]
        file["nothing"] = h5bind.Empty("f4")
        file["lost"] = h5bind.SoftLink("/nowhere")
        file["ring"] = file["/"]
        file.create_dataset("ragged", (1,), h5bind.vlen_dtype("i4"))


def test_what_numpy_cannot_hold_is_named_and_left_out(mixed):
    result = h5bind_command("convert", "a.h5", "out.npz", "--json")
    assert result.status == 1
    names = [item["name"] for item in result.json["left_out"]]
    assert sorted(names) == ["/lost", "/nothing", "/ragged"]
    with np.load("out.npz") as back:
        assert (sorted(back), back["words"].tolist()) == (["cube", "words"], ["a", "crème"])


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        ("a.h5 o.npy", "choose one with --dataset (/cube, "),
        ("a.h5 o.npy --dataset cubes", "cube'"),
        ("a.h5 o.npy --dataset ragged", "could only pickle"),
        ("a.h5 o.csv --dataset cube", "convert it to .npy"),
        ("a.h5 o.npy --dataset cube --compression gzip", "--compression"),
        ("a.h5 o.npz --compression zstd", "--compression"),
        ("a.h5 o.csv --dataset words --decimal ,", "--decimal"),
        ("a.h5 o.h5", "use h5bind repack"),
        ("a.h5 a.h5 --force", "both the source and the destination"),
        ("a.h5 o.npy --size 8x8", "for a folder of images"),
        ("a.h5 no/o.npz", "no/o.npz: No such file"),
        ("b.npy o.h5", "b.npy: No such file"),
        (". o.npz", "must be an HDF5 file"),
    ],
)
def test_a_mistake_gets_one_line_and_leaves_nothing(mixed, words, complaint):
    assert complaint in error_of(h5bind_command("convert", *words.split()))
    assert os.listdir() == ["a.h5"]


def test_only_force_replaces_and_only_with_a_whole_file():
    np.save("in.npy", [1, 2])
    Path("bad.npy").write_bytes(Path("in.npy").read_bytes()[:-1])
    Path("a.h5").write_text("precious")
    assert "pass --force" in error_of(h5bind_command("convert", "in.npy", "a.h5"))
    assert "truncated" in error_of(h5bind_command("convert", "bad.npy", "a.h5", "--force"))
    assert Path("a.h5").read_text() == "precious"
    convert("in.npy", "a.h5", "--force")
    assert h5bind.load("a.h5")["data"].tolist() == [1, 2]


def test_it_runs_as_a_program(tmp_path):
    np.save("in.npy", CUBE)
    root = Path(h5bind.__file__).parents[1]
    result = h5bind_process("convert", tmp_path / "in.npy", tmp_path / "a.h5", cwd=root)
    assert result == (0, "/data  (60, 70, 80) float32\n", "")


def test_a_linked_group_whose_datasets_are_not_exported_is_named():
    h5bind.save("other.h5", {"far": [1]})
    with h5py.File("a.h5", "w") as file:
        file["top/inner/x"], file["beside/y"] = [2], [3]
        file["top/again"], file["top/up"] = h5py.SoftLink("inner"), h5py.SoftLink("/top")
        file["top/soft"] = h5py.SoftLink("/beside")
        file["top/external"] = h5py.ExternalLink("other.h5", "/")
    result = h5bind_command("convert", "a.h5", "out.npz", "--dataset", "top", "--json")
    assert result.status == 1
    assert [item["name"] for item in result.json["left_out"]] == ["/top/external", "/top/soft"]
    convert("a.h5", "far.npz", "--dataset", "top/external")
    with np.load("out.npz") as near, np.load("far.npz") as far:
        assert (list(near), list(far)) == (["inner/x"], ["far"])


def test_hdf5_is_not_written_under_the_ending_of_another_format():
    np.save("in.npy", [1])
    assert "would be an HDF5 file" in error_of(h5bind_command("convert", "in.npy", "out.XLSX"))
    convert("in.npy", "out.nxs")
    assert sorted(os.listdir()) == ["in.npy", "out.nxs"]


def test_a_second_array_in_one_file_is_reported():
    with open("in.npy", "wb") as file:
        np.save(file, [1])
        np.save(file, [2])
    result = h5bind_command("convert", "in.npy", "a.h5")
    assert result.status == 1 and "left out the last 136 bytes of in.npy" in result.err
    assert h5bind.load("a.h5")["data"].tolist() == [1]


@pytest.mark.filterwarnings("ignore:Stored array in format 3.0")
@pytest.mark.parametrize("name", ["温度\u3000C", "é\xa0温", "温\\u3000'\"", "😀\\"])
def test_any_name_in_a_header_of_version_3_is_read(tmp_path, name):
    np.save(tmp_path / "a.npy", np.ones(2, [(name, [(name + "x", "i4", 2)])]))
    assert h5bind_command("convert", tmp_path / "a.npy", tmp_path / "a.h5").status == 0
    assert h5bind.load(tmp_path / "a.h5")["data"][name][name + "x"].tolist() == [[1, 1]] * 2


def test_a_url_is_opened_as_it_was_typed(tmp_path, monkeypatch):
    url, opened = "http://127.0.0.1:1/a//b.h5?version=2", []
    h5bind.save(tmp_path / "b.h5", {"x": np.arange(3)})
    monkeypatch.setattr(
        "h5bind._tools.convert.open_input",
        lambda name: opened.append(name) or h5bind.File(tmp_path / "b.h5"),
    )
    assert h5bind_command("convert", url, tmp_path / "x.npy").status == 0
    assert (opened, np.load(tmp_path / "x.npy").tolist()) == ([url], [0, 1, 2])
    assert "only HDF5 is converted" in error_of(h5bind_command("convert", url, tmp_path / "x.h5"))


def test_text_that_is_no_unicode_is_refused_by_name(tmp_path):
    np.save(source := tmp_path / "a.npy", np.array(["\udcff"]))
    assert "a.npy holds text" in error_of(h5bind_command("convert", source, tmp_path / "a.h5"))


def test_notes_in_json_leave_out_the_signature_of_a_url(monkeypatch):
    with h5bind.File("a.h5", "w") as file:
        file.create_dataset("x", data=[1]).attrs.update(scale_factor=2, MATLAB_class="double")
    monkeypatch.setattr("h5bind._tools.convert.open_input", lambda _: h5bind.File("a.h5"))
    result = convert("http://127.0.0.1:1/a.h5?signature=secret", "x.npy", "--json")
    assert ["http://127.0.0.1:1/a.h5" in note for note in result.json["notes"]] == [True, True]
    assert "secret" not in result.out + result.err


def test_a_dataset_whose_name_is_not_utf8_can_be_chosen_for_an_npz_file():
    with h5bind.File("a.h5", "w") as file:
        file[b"g/caf\xe9"] = [1, 2]
    convert("a.h5", "out.npz", "--dataset", "g/caf\udce9")
    with np.load("out.npz") as back:
        assert {name: back[name].tolist() for name in back} == {"caf%E9": [1, 2]}
