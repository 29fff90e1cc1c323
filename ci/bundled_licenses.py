"""Adds to an unpacked wheel the licence of each conda package whose library it bundles.

Usage: bundled_licenses.py CONDA_PREFIX UNPACKED_WHEEL
"""

import json
import re
import shutil
import sys
from pathlib import Path
from typing import Any


def packages_by_library(prefix: Path) -> dict[str, dict[str, Any]]:
    """Return conda's record of the package that installed each file in lib/."""
    records = [json.loads(path.read_text()) for path in (prefix / "conda-meta").glob("*.json")]
    return {
        file.removeprefix("lib/"): record
        for record in records
        for file in record["files"]
        if file.startswith("lib/")
    }


def copy_licence(record: dict[str, Any], target: Path) -> None:
    """Copy a package's texts into a folder of its name."""
    info = Path(record["extracted_package_dir"], "info")
    folder = target / record["name"]
    if (info / "licenses").is_dir():
        shutil.copytree(info / "licenses", folder, dirs_exist_ok=True)
    elif (info / "LICENSE.txt").is_file():  # in older packages
        folder.mkdir(parents=True, exist_ok=True)
        shutil.copy(info / "LICENSE.txt", folder)
    else:
        sys.exit(f"{info} has no licence, so {record['name']} cannot be bundled")


def main(prefix: Path, wheel: Path) -> None:
    """Copy the texts, and write a list of what is bundled."""
    owners = packages_by_library(prefix)
    (metadata,) = wheel.glob("*.dist-info")
    target = metadata / "licenses" / "bundled"
    lines = []
    for library in sorted((wheel / "h5bind.libs").iterdir()):
        name = re.sub(r"-[0-9a-f]{8}(?=\.so)", "", library.name)  # auditwheel's mark
        if name.startswith("libblosc2."):  # wheel.sh says why this one is not conda's
            parts = [owners[f"lib{part}.so"] for part in ("blosc2", "lz4", "z-ng", "zstd")]
            for record in parts:
                copy_licence(record, target)
            listed = ", ".join(f"{record['name']} ({record['license']})" for record in parts)
            lines.append(f"{library.name}: from PyPI's blosc2, with {listed}\n")
            continue
        if name not in owners:
            sys.exit(f"{library.name} was bundled from outside {prefix}")
        record = owners[name]
        copy_licence(record, target)
        lines.append(f"{library.name}: {record['name']} {record['version']}, {record['license']}\n")
    heading = (
        "This wheel bundles these builds, from conda-forge unless noted, under their licences.\n"
    )
    (target / "README.txt").write_text("".join([heading, "\n", *lines]))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
