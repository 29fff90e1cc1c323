"""`h5bind convert` between Parquet and HDF5, and from groups of columns to text."""

import os
import sys
from datetime import datetime
from decimal import Decimal
from pathlib import Path

import numpy as np
import pytest
from support.command import error_of, h5bind_command

import h5bind

pa = pytest.importorskip("pyarrow")
pq = pytest.importorskip("pyarrow.parquet")
pd = pytest.importorskip("pandas")


@pytest.fixture(autouse=True)
def _in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def convert(*words):
    return h5bind_command("convert", *words)


def frame(count=4):
    numbers = np.arange(count)
    return pd.DataFrame(
        {
            "x": np.where(numbers % 3, numbers / 2, np.nan),
            "n": pd.array([None if n == 1 else n for n in numbers], "Int64"),
            "name": [None if n == 2 else f"Köln {n}" for n in numbers],
            "size": pd.Categorical.from_codes(numbers * 3 // max(count, 1), list("SML"), True),
            "at": pd.date_range("2024-01-31", periods=count, freq="h", tz="Europe/Oslo"),
        },
        pd.Index(numbers[::-1] * 10, name="key"),
    )


@pytest.mark.parametrize("count", [4, 70_000])
def test_a_frame_comes_back_equal_through_hdf5(count):
    frame(count).to_parquet("in.parquet", row_group_size=count // 2)
    assert convert("in.parquet", "t.h5", "--dataset", "a/b", "-c", "gzip").status == 0
    with h5bind.File("t.h5") as file:
        assert file["a/b/x"].compression == "gzip"
        pd.testing.assert_frame_equal(h5bind.Table(file["a/b"]).to_pandas(), frame(count))
    datasets = convert("t.h5", "out.parquet", "--json").json["datasets"]
    assert {"path": "/a/b/x", "shape": [count], "type": "float64"} in datasets
    pd.testing.assert_frame_equal(pd.read_parquet("out.parquet"), frame(count))


def test_a_table_without_rows_keeps_its_columns():
    empty = pa.table({"x": pa.array([], pa.int8()), "s": pa.array([], pa.string())})
    pq.write_table(empty, "in.pq")
    assert convert("in.pq", "t.h5").status == convert("t.h5", "out.parquet").status == 0
    assert pq.read_table("out.parquet").equals(empty)


def test_records_plain_datasets_and_groups_of_columns_become_parquet():
    with h5bind.File("t.h5", "w") as file:
        file["records"] = np.array([(1, b"a"), (2, b"b")], [("n", ">i4"), ("s", "S2")])
        file["group/x"], file["group/y"], file["group/unit"] = [1, 2], [[1, 2], [3, 4]], "m"

    def exported(name):
        result = convert("t.h5", "out.parquet", "--force", "--dataset", name)
        return result, pq.read_table("out.parquet").to_pydict()

    assert exported("records")[1] == {"n": [1, 2], "s": ["a", "b"]}
    assert exported("group/x")[1] == {"x": [1, 2]}
    result, columns = exported("group")
    assert columns == {"x": [1, 2], "y": [[1, 2], [3, 4]]}
    assert result.status == 1 and "left out /group/unit: it is not a column" in result.err
    assert "has no rows" in error_of(convert("t.h5", "o.parquet", "--dataset", "group/unit"))
    assert "choose one with --dataset" in error_of(convert("t.h5", "o.parquet"))


@pytest.mark.parametrize(
    ("options", "codec"),
    [([], "SNAPPY"), (["-c", "zstd:5"], "ZSTD"), (["-c", "none"], "UNCOMPRESSED")],
)
def test_parquet_is_compressed_as_asked(options, codec):
    h5bind.save("t.h5", {"x": np.arange(3)})
    assert convert("t.h5", "out.parquet", *options).status == 0
    assert pq.read_metadata("out.parquet").row_group(0).column(0).compression == codec
    assert "--compression of Parquet is" in error_of(convert("t.h5", "o.parquet", "-c", "lzf"))


def test_what_cannot_be_converted_is_named_and_nothing_is_written():
    tags = pa.array([[("a", 1)]], pa.map_(pa.string(), pa.int8()))
    pq.write_table(pa.table({"x": [1], "tags": tags}), "maps.parquet")
    assert "the column 'tags'" in error_of(convert("maps.parquet", "o.h5"))
    pq.write_table(pa.table({"x": np.arange(999)}), "t.parquet", write_page_checksum=True)
    whole = Path("t.parquet").read_bytes()
    for content in (whole[:-20], whole[:200] + b"\xff" + whole[201:]):
        Path("t.parquet").write_bytes(content)
        assert "t.parquet is not a readable Parquet file" in error_of(convert("t.parquet", "o.h5"))
    with h5bind.File("t.h5", "w") as file:
        file["uneven/x"], file["uneven/y"] = [1, 2], [3]
        file["links/x"] = [1]
        file["links"].create_dataset("to", data=[file.ref], dtype=h5bind.ref_dtype)
        file["latin/x"], file["latin/s"] = [1], np.array([b"\xe9"])
    for target in ("o.parquet", "o.csv"):
        assert "the column 'y' has 1 row" in error_of(convert("t.h5", target, "--dataset=uneven"))
        assert "the column 'to'" in error_of(convert("t.h5", target, "--dataset=links"))
    message = error_of(convert("t.h5", "o.parquet", "--dataset=latin"))
    assert "the column 's'" in message and "Traceback" not in message
    assert sorted(os.listdir()) == ["maps.parquet", "t.h5", "t.parquet"]


def test_text_that_begins_like_parquet_is_text():
    Path("t.csv").write_text("PAR1,PAR2\n1,2\n")
    assert convert("t.csv", "t.h5").status == 0
    assert h5bind.load("t.h5")["data"].tolist() == [(1, 2)]


def test_a_table_becomes_text_without_pyarrow_but_parquet_names_the_extra(monkeypatch):
    with h5bind.File("t.h5", "w") as file:
        file.create_table("t", frame(3).rename(columns={"x": "=x"}))
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    assert "pip install 'h5bind[tables]'" in error_of(convert("t.h5", "t.parquet"))
    assert convert("t.h5", "t.csv").status == 0
    assert Path("t.csv").read_text("utf-8").replace(".000000000", "").replace(".000000", "") == (
        "'=x,n,name,size,at,key\n"
        "nan,0,Köln 0,S,2024-01-30T23:00:00,20\n"
        '0.5,"",Köln 1,M,2024-01-31T00:00:00,10\n'
        '1.0,2,"",L,2024-01-31T01:00:00,0\n'
    )


@pytest.mark.parametrize(
    ("attribute", "tool"), [("MATLAB_class", "loadmat"), ("pandas_type", "read_hdf")]
)
def test_another_program_s_encoding_is_named_and_converted_as_stored(attribute, tool):
    with h5bind.File("t.h5", "w") as file:
        file["x"] = [1.0, 2.0]
        file["x"].attrs[attribute] = "double"
    result = convert("t.h5", "x.npy")
    assert result.status == 0 and tool in result.err
    assert np.load("x.npy").tolist() == [1, 2]
    with h5bind.File("t.h5", "a") as file:
        file["y"] = [3]
    assert tool in error_of(convert("t.h5", "x.csv"))


def test_the_only_dataset_is_found_below_a_name_that_is_not_utf8():
    with h5bind.File("t.h5", "w") as file:
        file[b"caf\xe9/x"] = [1, 2]
    assert convert("t.h5", "x.csv").status == convert("t.h5", "x.parquet").status == 0
    assert Path("x.csv").read_text() == "1\n2\n"


def can_write_int96_before_1970():
    """Older versions of pyarrow spoil such a time as they write it, unless it is a midnight."""
    table = pa.table({"t": pa.array([-1], pa.timestamp("us"))})
    pq.write_table(table, "trial.parquet", use_deprecated_int96_timestamps=True)
    return pq.read_table("trial.parquet", coerce_int96_timestamp_unit="us").equals(table)


@pytest.mark.parametrize("nest", [lambda it: it, lambda it: {"at": it}])
def test_sparks_times_do_not_wrap_round(nest):
    earliest = datetime(1, 1, 1, microsecond=5 if can_write_int96_before_1970() else 0)
    times = [datetime(2020, 1, 1)] * 9000 + [datetime(9999, 12, 31), earliest]
    table = pa.table({"n": range(len(times)), "t": list(map(nest, times))})
    pq.write_table(table, "in.parquet", use_deprecated_int96_timestamps=True, store_schema=False)
    assert "kept in microseconds" in convert("in.parquet", "t.h5").err
    assert convert("t.h5", "out.parquet").status == 0
    assert pq.read_table("out.parquet").to_pydict() == table.to_pydict()


def test_sparks_times_keep_their_nanoseconds_if_all_fit():
    early = -1001 if can_write_int96_before_1970() else 1001
    table = pa.table({"t": pa.array([early, None, 2**62 + 1], pa.timestamp("ns"))})
    pq.write_table(table, "in.parquet", use_deprecated_int96_timestamps=True, store_schema=False)
    assert convert("in.parquet", "t.h5").err == convert("t.h5", "out.parquet").err == ""
    assert pq.read_table("out.parquet").equals(table)


def test_decimals_are_exported_as_numbers():
    amounts = [Decimal("-0.01"), None, Decimal("12345678901234567890.12")]
    pq.write_table(pa.table({"sum": amounts, "text": ["-0.01"] * 3}), "in.parquet")
    convert("in.parquet", "t.h5")
    assert convert("t.h5", "t.csv", "--delimiter", ";", "--decimal", ",").status == 0
    rows = [line.split(";") for line in Path("t.csv").read_text().splitlines()[1:]]
    assert rows == [[it, "'-0.01"] for it in ("-0,01", '""', "12345678901234567890,12")]


def test_what_parquet_would_not_give_back_is_refused():
    with h5bind.File("t.h5", "w") as file:
        file["d"] = np.zeros((3, 0))
    assert "/d in t.h5 has no columns" in error_of(convert("t.h5", "t.parquet"))


def test_a_folder_of_parquet_is_not_taken_for_images():
    os.mkdir("parts.parquet")
    assert "one by one" in error_of(convert("parts.parquet", "t.h5"))


def test_packed_values_are_exported_with_a_note():
    with h5bind.File("t.h5", "w") as file:
        file.create_dataset("heat", data=[215]).attrs["add_offset"] = 273.0
    assert "without applying its add_offset" in convert("t.h5", "t.parquet").err
