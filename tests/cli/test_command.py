"""What all subcommands share: help, errors, extras, the terminal, and outputs."""

import os
import tomllib
from pathlib import Path

import numpy as np
import pytest
from support.command import error_of, h5bind_command, h5bind_process
from support.processes import python

import h5bind
from h5bind._cli import COMMANDS
from h5bind._tools.output import whole_output


def test_version_and_help():
    assert h5bind_process("--version") == (0, f"h5bind {h5bind.__version__}\n", "")
    overview = h5bind_command("--help").out
    for name, summary in COMMANDS.items():
        assert summary in " ".join(overview.split())
        assert h5bind_command(name, "--help").out.startswith(f"usage: h5bind {name}")
    assert h5bind_command() == (2, "", overview)


def test_wrong_usage_is_one_line():
    assert "invalid choice" in error_of(h5bind_command("dance"))
    assert "--jason" in error_of(h5bind_command("info", "--jason"))


def test_info():
    facts = h5bind_command("info", "--json").json
    assert facts["h5bind"] == h5bind.__version__
    assert facts["MPI"] is h5bind.get_config().mpi
    assert "gzip" in facts["filters"]
    assert ("zstd" in facts["filters"]) is bool(facts["zstd"] or facts["hdf5plugin"])
    assert h5bind_command("info").out.startswith(h5bind.version.info)


def test_the_extra_all_has_every_other_but_mpi():
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    extras = project["optional-dependencies"]
    others = extras.keys() - {"all", "mpi", "test", "dev", "docs"}
    assert set(extras["all"]) == {package for name in others for package in extras[name]}


@pytest.mark.parametrize("name", ["zfp", "sz", "sz3", "sperr"])
def test_no_tool_writes_with_a_compression_that_changes_values(path, name):
    pytest.importorskip("hdf5plugin")
    values, array = np.linspace(1, 2, 9999), path.with_name("in.npy")
    np.save(array, values)
    h5bind.save(path, {"values": values}, compression="gzip")
    complaint = f"'{name}' may change values"
    with pytest.raises(ValueError, match=complaint):
        h5bind.save(path, {"values": values}, compression=name)
    assert complaint in error_of(h5bind_command("repack", path, path, "-f", "-c", name))
    assert complaint in error_of(h5bind_command("convert", array, path, "-f", "-c", name))
    assert np.array_equal(h5bind.load(path)["values"], values)


@pytest.mark.parametrize(
    "name", ["gzip", "zstd", "lzf", "blosc", "blosc2", "lz4", "bitshuffle", "bzip2"]
)
def test_a_lossless_compression_keeps_every_bit(path, name):
    pytest.importorskip("hdf5plugin")
    values = np.linspace(1, 2, 9999)
    h5bind.save(path, {"values": values}, compression=name)
    assert np.array_equal(h5bind.load(path)["values"], values)


def test_an_output_that_appears_meanwhile_is_kept(path):
    with pytest.raises(FileExistsError), whole_output(path, overwrite=False) as draft:
        draft.write_text("ours")
        path.write_text("theirs")
    assert (path.read_text(), os.listdir(path.parent)) == ("theirs", [path.name])


def test_a_replaced_output_keeps_its_permissions_and_symbolic_links(path):
    path.write_text("old")
    path.chmod(0o640)
    link = path.with_name("link")
    link.symlink_to(path)
    with whole_output(link, overwrite=True) as draft:
        draft.write_text("new")
    assert (path.read_text(), path.stat().st_mode & 0o777, link.is_symlink()) == ("new", 0o640, 1)


@pytest.mark.parametrize("transactional", [False, True])
def test_a_file_that_is_open_for_writing_is_not_replaced(path, transactional):
    np.save(array := path.with_name("in.npy"), [1])
    h5bind.save(path, {"early": 1})
    with h5bind.File(path, "a", transactional=transactional) as file:
        message = error_of(h5bind_command("convert", array, path, "--force"))
        assert message.startswith(f"{path}: It is open for writing")
        with pytest.raises(BlockingIOError, match="open for writing"):
            h5bind.save(path, {})
        file["late"] = [2]
    assert list(h5bind.load(path)) == ["early", "late"]


def test_a_write_protected_file_is_not_replaced():
    code = """
        import os, pathlib, tempfile
        from h5bind._tools.output import whole_output
        if os.getuid() == 0:
            os.setuid(65534)
        with tempfile.TemporaryDirectory() as folder:
            path = pathlib.Path(folder, "file")
            path.write_text("precious")
            path.chmod(0o444)
            try:
                with whole_output(path, overwrite=True):
                    pass
            except PermissionError:
                print("refused", path.read_text())
    """
    assert python(code).stdout == "refused precious\n"


def test_the_name_of_a_missing_folder_makes_no_file(tmp_path):
    with pytest.raises(FileNotFoundError), whole_output(f"{tmp_path}/out/", overwrite=True):
        pass
    assert os.listdir(tmp_path) == []
