"""A writer's work in several commits, and what h5py makes of each."""

import io
import os
from pathlib import Path

import h5py
import numpy as np

import h5bind

NOISE = np.random.default_rng(0).integers(0, 1000, (400, 16))


def _populate(file):
    options = {"chunks": (32, 16), "maxshape": (None, 16), "compression": "gzip"}
    file.create_dataset("rows", data=NOISE[:50], **options)
    file["plain"] = np.arange(3000.0)
    file["group/doomed"] = NOISE[:200]
    file["words"] = ["one", "two", "three"]
    file.attrs["step"] = "populated"


def _append(file):
    file["rows"].resize(150, axis=0)
    file["rows"][50:] = NOISE[50:150]
    file.attrs["step"] = "appended"


def _overwrite(file):
    file["plain"][500:2500] = -1
    file["rows"][10:70] = NOISE[300:360]
    file["words"][1] = "deux" * 100


def _delete(file):
    del file["group/doomed"], file["plain"]
    file["heir"] = -NOISE[:150]  # takes the freed space
    for number in range(12):
        file["group"].attrs[f"a{number}"] = np.arange(number + 1)


def _shrink(file):
    del file["heir"], file["group"].attrs["a3"]
    file["rows"].resize(40, axis=0)
    file.attrs["step"] = 5


STEPS = [_populate, _append, _overwrite, _delete, _shrink]
EMPTY = {"/": ({}, None)}


def content(file):
    names = []
    file.visit(names.append)
    return {
        name: (
            {key: np.asarray(value).tolist() for key, value in file[name].attrs.items()},
            file[name][...].tolist() if hasattr(file[name], "shape") else None,
        )
        for name in ["/", *names]
    }


def files_in(folder):
    return {p.name: (p.read_bytes(), p.stat().st_mode & 0o7777) for p in Path(folder).iterdir()}


def put_files(folder, files):
    for path in Path(folder).iterdir():
        path.unlink()
    for name, (data, mode) in files.items():
        Path(folder, name).write_bytes(data)
        Path(folder, name).chmod(mode)


class History:
    """`states[n]` is the content after n commits; None stands for no file."""

    def __init__(self, folder, mode, options, transactional=True):
        self.transactional = transactional
        self.folder, self.mode, self.options = os.path.realpath(folder), mode, options
        self.path = Path(self.folder, "data.h5")
        self.states = [None]
        if mode != "x":
            with h5py.File(self.path, "w", **options) as file:
                file["old"] = np.arange(2000)
                self.states = [content(file)]
        self.initial = files_in(self.folder)
        with h5py.File(io.BytesIO(), "w") as file:
            if mode == "a":
                file["old"] = np.arange(2000)
            for step in STEPS:
                step(file)
                self.states.append(content(file))

    def after(self, commits, or_next=True):
        """Return the states that the file may have once so many commits have been made."""
        is_emptied = commits == 0 and self.mode != "a" and not self.transactional
        return self.states[commits : commits + 1 + or_next] + [EMPTY] * is_emptied

    def write(self, committed):
        """Do the work, and call `committed` with the number of each commit once it is made."""
        options = self.options | {"transactional": True} if self.transactional else self.options
        with h5bind.File(self.path, self.mode, **options) as file:
            for number, step in enumerate(STEPS, 1):
                step(file)
                if number < len(STEPS):
                    (file if self.transactional or number % 2 else file["rows"]).flush()
                    committed(number)
        committed(len(STEPS))

    def reopen(self, mode="r"):
        try:
            with h5bind.File(self.path, mode) as file:
                return content(file)
        except FileNotFoundError:
            return None

    def by_h5py(self):
        with h5py.File(self.path) as file:
            return content(file)

    def is_torn(self, allowed):
        """Whether h5py refuses the file as it lies there. It must not misread it."""
        if not self.path.exists() or self.path.stat().st_size == 0:
            assert None in allowed
            return False
        try:
            h5py.File(self.path).close()
        except OSError:
            return True
        assert self.by_h5py() in allowed
        return False

    def check(self, allowed, mode="r"):
        """h5bind finds one of these states and leaves no side file, and then h5py agrees."""
        found = self.reopen(mode)
        assert found in allowed
        if found is None:  # the name is free again
            h5bind.File(self.path, "x").close()
        assert os.listdir(self.folder) == [self.path.name]
        assert found is None or self.by_h5py() == found
