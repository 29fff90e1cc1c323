"""Imports h5bind, h5py and PyTables in the order given; each must read what the others write.

Usage: side_by_side.py h5bind h5py tables
"""

import importlib
import sys

import numpy as np

VALUES = np.arange(100_000).reshape(-1, 10)

libraries = {name: importlib.import_module(name) for name in sys.argv[1:]}
tables = libraries.pop("tables")
for name, library in libraries.items():
    with library.File(f"{name}.h5", "w") as file:
        file.create_dataset("x", data=VALUES, compression="gzip", shuffle=True)
with tables.open_file("tables.h5", "w") as file:
    file.create_carray("/", "x", obj=VALUES, filters=tables.Filters(4))

for writer in sys.argv[1:]:
    with tables.open_file(f"{writer}.h5") as file:
        found = [file.root.x[:]]
    for library in libraries.values():
        with library.File(f"{writer}.h5") as file:
            found.append(file["x"][:])
    if not all(np.array_equal(values, VALUES) for values in found):
        sys.exit(f"What {writer} wrote was misread")
print(f"Side by side: {', '.join(sys.argv[1:])}")
