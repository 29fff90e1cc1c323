"""Write the files of a release, with the h5bind that is imported."""

import itertools
import shutil
import sys
from pathlib import Path

import faults

import h5bind
from released.contents import FILTERS, SAVED, TABLE, WORDS


def spoil(path, fatal_call):
    faults.arm(path.parent, faults.KILL, fatal_call)
    with h5bind.File(path, "r+", transactional=True) as file:
        for name in FILTERS:
            file[name][...] = -1
        del file["words"], file.attrs["title"]


def leave_torn(folder):
    """Kill a transaction at the last call that leaves the file with its mark."""
    path, last_torn = Path(folder, "torn.h5"), None

    def is_torn_by(call):
        Path(f"{path}.h5bind-journal").unlink(missing_ok=True)
        shutil.copy(path.with_name("plain.h5"), path)
        was_killed = faults.in_child(spoil, path, call) != 0
        return path.read_bytes()[8] == 0xFF if was_killed else None

    for call in itertools.count(1):
        if (is_torn := is_torn_by(call)) is None:
            break
        last_torn = call if is_torn else last_torn
    assert is_torn_by(last_torn)


def store(folder):
    folder.mkdir()
    h5bind.save(folder / "saved.h5", SAVED, compression="gzip")
    with h5bind.File(folder / "plain.h5", "w") as file:
        for name, options in FILTERS.items():
            file.create_dataset(name, data=TABLE, **options)
        file["words"], file.attrs["title"] = WORDS, WORDS[0]
    faults.run_preloaded("released.store", "leave_torn", str(folder))


if __name__ == "__main__":
    store(Path(__file__).resolve().with_name(sys.argv[1]))
