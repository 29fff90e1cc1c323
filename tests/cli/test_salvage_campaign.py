"""`h5bind salvage` on a file with some of everything, damaged at seeded places."""

from random import Random

import numpy as np
import pytest
from support.command import h5bind_command
from support.salvaging import DAMAGES, salvage_damaged, unlisted

import h5bind

FORMATS = ["earliest", "v108", "latest"]


def write_varied(path, libver):
    values = np.random.default_rng(0).integers(1, 1000, (60, 40), "i2")
    with h5bind.File(path, "w", libver=libver, userblock_size=512) as file:
        file.attrs.update(title="a title", numbers=[1.5, 2.5])
        file["type"] = np.dtype([("a", "i2"), ("b", "f8")])
        for name in ("first", "second"):
            group = file.create_group(name, track_order=name == "second")
            group.attrs.update({f"a{number}": number for number in range(12)})
            zipped = {"compression": "gzip", "shuffle": True, "maxshape": (60, None)}
            group.create_dataset("zipped", data=values, chunks=(5, 5), **zipped)
            group.create_dataset("summed", data=values, chunks=(20, 20), fletcher32=True)
            group.create_dataset("chunked", data=values, chunks=(16, 16))
            group.create_dataset("sparse", (99, 99), chunks=(5, 5), fletcher32=True, dtype="f4")
            group["sparse"][7] = 1
            group.create_dataset("records", 5, file["type"])["a"] = 3
            group.update(plain=values, scalar=7, text=[f"line {n}" for n in range(300)])
            group.update(soft=h5bind.SoftLink("/type"), up=file["/"], empty=h5bind.Empty("f"))
            group["axis"] = np.arange(60)
            group["axis"].make_scale("rows")
            group["plain"].dims[0].attach_scale(group["axis"])
            group["references"] = np.array([group.ref, group["text"].ref], h5bind.ref_dtype)
            group.attrs["region"] = group["plain"].regionref[2:4]
    with open(path, "r+b") as raw:
        raw.write(b"for the user")


@pytest.mark.parametrize("libver", FORMATS)
def test_a_sound_file_is_copied_whole(path, libver):
    write_varied(path, libver)
    saved = path.with_name("saved.h5")
    assert h5bind_command("salvage", path, saved) == (0, f"{saved}: 26 objects, nothing lost\n", "")
    assert h5bind_command("diff", path, saved) == (0, "", "")
    assert unlisted(path, saved, []) == []
    assert saved.read_bytes().startswith(b"for the user")


@pytest.mark.parametrize("how", DAMAGES)
@pytest.mark.parametrize("libver", FORMATS)
def test_whatever_differs_is_listed(path, tmp_path, libver, how):
    write_varied(path, libver)
    randoms = [Random(f"{libver} {how} {seed}") for seed in range(3)]
    reports = [salvage_damaged(path, tmp_path, how, each, "--timeout", 3) for each in randoms]
    assert any(report and report["lost"] for report in reports)


@pytest.mark.parametrize(("how", "kind"), [("cut", "members"), ("bits in chunks", "values")])
def test_the_comparison_misses_no_loss(path, tmp_path, how, kind):
    write_varied(path, "v108")
    lost = salvage_damaged(path, tmp_path, how, Random(1))["lost"]
    assert unlisted(path, tmp_path / "saved.h5", [it for it in lost if it["kind"] != kind])
