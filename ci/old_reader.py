"""Shows that files written with a new libhdf5 are read by an old one.

Usage: old_reader.py write FOLDER    with the new one
       old_reader.py read FOLDER     with the old one, which writes the same and compares
"""

import subprocess
import sys
from pathlib import Path

import numpy as np

import h5bind

EXAMPLES = Path(__file__).resolve().parents[1] / "examples"
TYPES = ["?", "i1", ">u8", "f2", ">f4", "f8", "c8", "c16", "S5", "M8[s]", "i2,(2,)f4"]


def write_files(folder: Path) -> None:
    """Write a little of everything, all in the default format."""
    for example in sorted(EXAMPLES.glob("*.py")):
        subprocess.run([sys.executable, example, folder], check=True, stdout=subprocess.DEVNULL)
    numbers = np.arange(6000).reshape(60, 100) // 7
    h5bind.save(folder / "saved.h5", {"a": numbers, "b": {"c": "wörd"}}, compression="gzip")
    with h5bind.File(folder / "features.h5", "w", transactional=True, track_order=True) as file:
        for name in TYPES:
            file[f"types/{name}"] = file.attrs[name] = np.ones(3, name)
        for codec in (None, "gzip", "lzf", "zstd"):
            for limits in ((None, 100), (60, None), (None, None), (60, 100)):
                options = {"compression": codec, "shuffle": True, "fletcher32": True}
                file.create_dataset(f"{codec} {limits}", data=numbers, maxshape=limits, **options)
        file["text"] = ["größe", ""]
        file.attrs["large"] = np.arange(20_000)
        file.attrs["reference"] = file["text"].ref
        file["link"] = h5bind.SoftLink("/text")


def main(job: str, folder: Path) -> None:
    """Exit with a message unless the old library finds what it would have written itself."""
    print(f"HDF5 {h5bind.version.hdf5_version}: {job}", flush=True)
    write_files(folder / ("new" if job == "write" else "old"))
    if job == "read":
        for own in sorted((folder / "old").glob("*.h5")):
            new = folder / "new" / own.name
            if subprocess.run([sys.executable, "-m", "h5bind", "diff", new, own]).returncode:
                sys.exit(f"{new} does not read as it should")
            print(f"{own.name} is equal", flush=True)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
