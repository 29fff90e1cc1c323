"""What all subcommands share: help, errors, extras, the terminal, and outputs."""

import os
import tomllib
from pathlib import Path

import numpy as np
import pytest
from command import error_of, h5bind_command, h5bind_process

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
    assert h5bind_command("info").out.startswith(h5bind.version.info)


def test_the_extra_all_has_every_other_but_mpi():
    project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]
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
