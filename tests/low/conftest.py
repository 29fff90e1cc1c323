"""Fixtures that put the same question to h5py and to h5bind, each on its own copy of one file."""

import shutil

import h5py
import numpy as np
import pytest

import h5bind


@pytest.fixture(scope="session")
def _sample(tmp_path_factory):
    path = tmp_path_factory.mktemp("sample") / "sample.h5"
    with h5py.File(path, "w") as file:
        file["group/table"] = np.arange(6, dtype="<i2").reshape(2, 3)
        file["null"] = h5py.Empty("f4")
        file["type"] = np.dtype([("x", "<f4"), ("n", ">i8")])
        file["soft"] = h5py.SoftLink("/group")
        file["dangling"] = h5py.SoftLink("/nowhere")
        file["external"] = h5py.ExternalLink("absent.h5", "/x")
        chunked = file.create_dataset("chunked", (4, 4), "<i4", chunks=(2, 2), maxshape=(None, 8))
        chunked[:2] = np.arange(8).reshape(2, 4)
        ordered = file.create_group("ordered", track_order=True)
        for name in "zay":
            ordered.create_group(name)
            ordered.attrs[name] = ord(name)
        file.attrs["pair"] = np.array([1.5, 2.5])
        file.attrs["number"] = np.int32(7)
        file.attrs["nothing"] = h5py.Empty("f4")
    return path


@pytest.fixture
def ask(_sample, tmp_path):
    """Return `question(library, file)`, where `file` is a writable copy of the sample."""

    def ask(library, question):
        path = shutil.copy(_sample, tmp_path / f"{library.__name__}.h5")
        with library.File(path, "r+") as file:
            return question(library, file)

    return ask


@pytest.fixture
def same(ask):
    """Assert that both libraries answer alike, and return the answer."""

    def same(question):
        answer = ask(h5bind, question)
        np.testing.assert_equal(answer, ask(h5py, question))
        return answer

    return same


@pytest.fixture
def both_raise(ask):
    """Assert that both libraries raise an exception of the given class."""

    def both_raise(kind, question):
        for library in (h5py, h5bind):
            with pytest.raises(kind):
                ask(library, question)

    return both_raise
