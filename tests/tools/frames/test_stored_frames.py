"""`create_table`: frames come back equal, and other programs can read their columns."""

import datetime
import doctest
import io
import operator
import tracemalloc
from decimal import Decimal

import duckdb
import h5py
import numpy as np
import pandas as pd
import polars as pl
import polars.testing
import pyarrow as pa
import pyarrow.parquet
import pytest
from pandas.testing import assert_frame_equal
from support.processes import python

import h5bind
from h5bind._tools import blocks
from h5bind._tools.frames import table as table_module

TIMES = pd.to_datetime(["2020-03-29 00:30", None, "1969-01-01 12:00"])
DAY_AND_HOUR = pd.Index([datetime.date(2020, 1, 1), datetime.datetime(2020, 1, 1, 5)], dtype=object)
FRAME = pd.DataFrame(
    {
        "int": np.array([1, -2, 3], "i2"),
        "speed m/s": [1.5, np.nan, np.inf],
        "speed m_s": np.ones(3, "f2"),
        "": [True, False, True],
        ".": pd.array([True, None, False]),
        "text": ["crème", None, ""],
        "objects": pd.Series(["a", None, "b"], dtype=object),
        "string": pd.array(["a", None, "b"], "string"),
        "string of Python": pd.array(["a", None, "b"], "string[python]"),
        "string of pyarrow": pd.array(["a", None, "b"], "string[pyarrow]"),
        "Int64": pd.array([2**62 + 1, None, 0]),
        "Float64": pd.array([0.5, None, 1.0]),
        "arrow": pd.array([1, None, 3], "int32[pyarrow]"),
        "arrow text": pd.array(["a", None, ""], pd.ArrowDtype(pa.string())),
        "arrow list": pd.array([[1], None, []], pd.ArrowDtype(pa.list_(pa.int8()))),
        "time": TIMES,
        "zoned": TIMES.tz_localize("Europe/Paris"),
        "span": pd.to_timedelta([1, None, -3], "s"),
        "date": [datetime.date(1, 1, 1), None, datetime.date(2024, 2, 29)],
        "clock": [datetime.time(1, 2), None, datetime.time(23)],
        "month": pd.PeriodIndex(["2020-01", None, "2021-05"], freq="M"),
        "grade": pd.Categorical(["b", None, "a"], ["z", "b", "a"], ordered=True),
        "size": pd.Categorical([3, None, 1]),
        "bin": pd.cut([1, 2, 9], [0, 1, 5]),
        "moment": pd.Categorical(TIMES.tz_localize("Asia/Tokyo")),
        "label": pd.Categorical(["a", None, "a"], pd.Index(["a"], dtype=object)),
        "boxed": pd.Series([1, 2, 3], dtype=object),
        "vector": [np.array([0.5, np.nan]), None, np.array([1.0])],
        "words": [np.array(["a", "é"], object), None, np.array([""], object)],
        "money": [Decimal("1.50"), None, Decimal("-2.00")],
        "bytes": [b"\0a", None, b""],
        "list": [np.array([1, 2]), None, np.array([3])],
        "struct": [{"a": 1, "b": "x"}, None, {"a": 2, "b": ""}],
        "nothing": [None] * 3,
    }
)


@pytest.mark.parametrize("rows", [3, 1, 0])
@pytest.mark.parametrize("options", [{}, {"compression": "zstd", "fletcher32": True, "chunks": 2}])
def test_a_pandas_frame_comes_back_equal(path, rows, options):
    frame = FRAME[:rows]
    with h5bind.File(path, "w") as file:
        file.create_table("a/b", frame, **options)
    with h5bind.File(path) as file:
        table = h5bind.Table(file["a/b"])
        assert list(file) == ["a"] and table.columns == tuple(frame)
        assert_frame_equal(table.to_pandas(), frame, check_exact=True)
        expected = pa.Table.from_pandas(frame).drop_columns("vector")  # whose NaN it makes null
        found = pa.table(table).drop_columns("vector")
        assert found["moment"].type.value_type.tz == "Asia/Tokyo"
        if expected["moment"].type.value_type.tz is None:  # older versions of pyarrow drop it
            found, expected = found.drop_columns("moment"), expected.drop_columns("moment")
        assert found.equals(expected)


def test_a_big_endian_frame(file):
    table = file.create_table("t", pd.DataFrame({"n": np.array([1, 256], ">i4")}))
    assert table["n"].tolist() == [1, 256]


def test_missing_values_in_numpy(file):
    table = file.create_table("t", FRAME.select_dtypes(exclude="float16"))
    row = table[1]
    assert row["Int64"] is row["."] is row["size"] is np.ma.masked
    assert (
        row["text"] is row["grade"] is None and np.isnan(row["Float64"]) and np.isnat(row["time"])
    )

    def found(test):
        return table.where(test, ["int"])["int"].tolist()

    assert found(lambda rows: rows["Int64"] == 0) == found(lambda rows: ~rows["."]) == [3]
    assert found(lambda rows: rows["Int64"] != 0) == [1, -2]
    assert found(lambda rows: (rows["Int64"] + 1 > 1) | (rows["int"] < 0)) == [1, -2]
    assert found(lambda rows: (rows["int"] < 0) | rows["."]) == [1, -2]
    assert found(lambda rows: operator.iand(rows["int"] < 9, ~rows["."])) == [3]
    assert found(lambda rows: operator.ior(rows["int"] > 9, ~rows["."])) == [3]
    assert found(lambda rows: operator.ior(~rows["."], rows["int"] < 0)) == [-2, 3]
    assert found(lambda rows: rows["int"] >= rows["size"]) == [3]
    assert found(lambda rows: np.ma.getmaskarray(rows["Int64"])) == [-2]


def test_a_missing_flag_is_false_whatever_is_stored_for_it(file):
    flags = pd.array([True, None, False], "boolean")
    table = file.create_table("t", pd.DataFrame({"n": [1, 2, 3], "ok": flags}))
    file["t/ok/values"][1] = True  # another writer may leave any value there
    both = table.where(lambda rows: operator.iand(rows["n"] > 0, rows["ok"]), ["n"])
    either = table.where(lambda rows: operator.ior(rows["n"] > 9, rows["ok"]), ["n"])
    assert both["n"].tolist() == either["n"].tolist() == [1]


def test_another_process_gets_pandas_own_types(path):
    with h5bind.File(path, "w") as file:
        file.create_table("t", FRAME[["month", "bin"]])
    program = "import h5bind, sys; print(h5bind.Table(h5bind.File(sys.argv[1])['t']).to_pandas())"
    assert python(program, path).stdout == f"{FRAME[['month', 'bin']]}\n"


INDICES = [
    pd.Index(["a", None, "c"]),
    pd.Index(["a", "b", "c"], dtype=object, name="cell"),
    pd.Index([5, 5, 1], name="x"),  # which a column is called too
    pd.RangeIndex(10, 4, -2),
    pd.Index([2**62 + 1, None, 3], dtype="Int64"),
    pd.Index([True, None, False], dtype="boolean"),
    pd.Index(["a", None, ""], dtype="string"),
    pd.CategoricalIndex(pd.array([1, None, 3], "Int64")),
    pd.Index([(1, 2), (3,), (1, 2)], tupleize_cols=False),
    pd.CategoricalIndex(pd.Categorical([(1, 2), (3, 4), None])),
    pd.CategoricalIndex(
        pd.Index([pd.Timestamp(1), pd.Timestamp(2), pd.Timestamp(1)], dtype=object)
    ),
    pd.RangeIndex(3, name="row"),
    pd.date_range("2020-01-01", periods=3, freq="2h", tz="UTC"),
    pd.period_range("2020", periods=3, freq="Y"),
    pd.CategoricalIndex(["u", "v", "u"], name="a/b"),
    pd.CategoricalIndex(pd.cut([1, 2, 3], 2)),
    pd.MultiIndex.from_arrays([["a", "a", "b"], [1, 2, 1]], names=["letter", None]),
]


@pytest.mark.parametrize("index", INDICES, ids=lambda index: type(index).__name__)
def test_an_index_comes_back(file, index):
    frame = pd.DataFrame({"x": [1, 2, 3], "y": 0.5}, index)
    table = file.create_table("t", frame)
    assert_frame_equal(table.to_pandas(), frame)
    assert_frame_equal(table[["y"]].to_pandas(), frame[["y"]])
    table.append(frame)
    assert_frame_equal(table.to_pandas(), frame.take([0, 1, 2, 0, 1, 2]))


def test_a_default_index_is_not_stored_and_runs_on(file):
    frame = pd.DataFrame({"x": [1, 2, 3]})
    table = file.create_table("t", frame)
    table.append(frame)
    table.append(frame[1:])
    assert list(file["t"]) == ["x"]
    expected = pd.DataFrame({"x": [1, 2, 3, 1, 2, 3, 2, 3]})
    assert_frame_equal(table.to_pandas(), expected, check_index_type=True)
    assert_frame_equal(pa.table(table).to_pandas(), expected, check_index_type=True)


def test_the_range_in_arrows_metadata_counts_only_if_it_fits(file):
    arrow = pa.Table.from_pandas(pd.DataFrame({"x": [1, 2, 3]}, pd.RangeIndex(10, 16, 2)))
    assert_frame_equal(file.create_table("whole", arrow).to_pandas(), arrow.to_pandas())
    assert_frame_equal(file.create_table("part", arrow[1:]).to_pandas(), arrow[1:].to_pandas())


@pytest.mark.parametrize(
    "labels",
    [
        pd.Index([7, 3], name="n"),
        pd.MultiIndex.from_tuples([("a", "x"), ("a", "y")]),
        pd.Index([False, True], name="smokes"),
        pd.CategoricalIndex(["b", "a"], ["a", "b", "c"], ordered=True),
        pd.CategoricalIndex(pd.cut([1, 9], 2)),
        pd.period_range("2020", periods=2, freq="M"),
        pd.Index([datetime.date(2020, 1, 2), datetime.date(2020, 1, 1)]),
        pd.MultiIndex.from_arrays([pd.Categorical(["a", "a"]), [False, True]], names=["u", "v"]),
    ],
)
def test_labels_of_columns_that_are_no_strings(file, labels):
    frame = pd.DataFrame([[1, 2.5]], columns=labels)
    table = file.create_table("t", frame)
    table.append(frame)
    expected = pd.concat([frame, frame], ignore_index=True)
    assert_frame_equal(table.to_pandas(), expected)
    assert_frame_equal(table[[table.columns[1]]].to_pandas(), expected.iloc[:, 1:])


@pytest.mark.parametrize(
    "values",
    [
        [pd.Timestamp(1), None],
        [pd.Timestamp(1, tz="Europe/Oslo"), pd.Timestamp("2020-10-25 00:30Z")],
        [pd.Timedelta(1), datetime.timedelta(1)],
        [datetime.datetime(3000, 1, 1), None],
        [True, False],
    ],
)
def test_python_objects_keep_their_values(file, values):
    frame = pd.DataFrame({"x": pd.Series(values, dtype=object)})
    table = file.create_table("t", frame)
    table.append({"x": values})
    found = table.to_pandas()["x"]
    assert found.dtype == object and list(map(repr, found[:1])) == [repr(values[0])]
    assert [
        it if it is None else it - value for it, value in zip(found, values * 2, strict=True)
    ] == [it if it is None else it - it for it in values * 2]


def test_large_integers_are_not_rounded(file):
    index = pd.MultiIndex([[2**60 + 1], ["a"]], [[0, -1], [0, 0]])
    table = file.create_table("t", pd.DataFrame({"x": np.ones(2, "u8")}, index))
    assert table.to_pandas().index.get_level_values(0).tolist() == [2**60 + 1, pd.NA]
    assert file.create_table("u", {"x": [2**64 - 1, None]})["x"].tolist() == [2**64 - 1, None]


@pytest.mark.parametrize(
    ("dtype", "value", "encoding"),
    [("UInt8", 1, "integer"), ("boolean", True, "boolean"), ("string", "a", "string-array")],
)
def test_a_nullable_dtype_has_its_mask_before_its_first_gap(path, dtype, value, encoding):
    frame = pd.DataFrame({"x": pd.array([value, None], dtype)})
    with h5bind.File(path, "w", libver="latest") as file:
        table = file.create_table("t", frame[:1])
        assert file["t/x"].attrs["encoding-type"] == f"nullable-{encoding}"
        file.swmr_mode = True
        table.append(frame[1:])
        assert_frame_equal(table.to_pandas(), frame)
    with h5bind.File(path, "r+") as file:
        del file["t"].attrs["h5bind-table-version"]  # which leaves what anndata goes by
        assert_frame_equal(h5bind.Table(file["t"]).to_pandas(), frame)


def test_5000_columns(path):
    frame = pd.DataFrame(np.random.default_rng(0).random((3, 5000))).add_prefix("gene ")
    with h5bind.File(path, "w") as file:
        file.create_table("t", frame)
    with h5bind.File(path) as file:
        assert h5bind.Table(file["t"]).to_pandas().equals(frame)
    with h5py.File(path) as file:
        assert file["t"].attrs["column-order"].tolist() == list(frame)
        assert file["t/gene 4999"][:].tolist() == frame["gene 4999"].tolist()
    assert path.stat().st_size < 25_000_000


def test_h5py_reads_each_column_in_the_layout_that_is_documented(path):
    with h5bind.File(path, "w") as file:
        file.create_table("t", FRAME.set_axis(["a", "b", "c"]), compression="gzip")
    with h5py.File(path) as file:
        group, lengths = file["t"], {}

        def read(name, member):
            if isinstance(member, h5py.Dataset) and not name.endswith("categories"):
                lengths[name] = len(member[:])

        group.visititems(read)
        assert len(lengths) > len(FRAME.columns) and set(lengths.values()) == {3}
        assert group.attrs["encoding-type"] == "dataframe"
        assert group.attrs["h5bind-table-version"] == 1
        assert group[group.attrs["_index"]].asstr()[:].tolist() == ["a", "b", "c"]
        assert group["speed m_s_"].attrs["h5bind-name"] == "speed m/s"
        np.testing.assert_array_equal(group["speed m_s_"], [1.5, np.nan, np.inf])
        np.testing.assert_array_equal(group["time"][:], TIMES.to_numpy())
        assert group["zoned"].attrs["h5bind-time-zone"] == "Europe/Paris"
        assert group["text"].attrs["encoding-type"] == "nullable-string-array"
        assert group["text/values"].asstr()[:].tolist() == ["crème", "", ""]
        assert group["Int64/mask"][:].tolist() == [False, True, False]
        assert group["grade/codes"][:].tolist() == [1, -1, 2]
        assert group["grade/categories"].asstr()[:].tolist() == ["z", "b", "a"]


def test_a_later_layout_is_refused(file):
    file.create_table("t", {"x": [1]})
    file["t"].attrs["h5bind-table-version"] = 2
    with pytest.raises(OSError, match="version 2"):
        h5bind.Table(file["t"])


def test_an_arrow_table_comes_back_equal(file):
    types = {
        pa.uint64(): [2**64 - 1, None, 0],
        pa.float32(): [0.5, None, float("-inf")],
        pa.large_string(): ["a", None, ""],
        pa.string_view(): ["long enough not to be inlined", None, ""],
        pa.large_binary(): [b"\xff", None, b""],
        pa.binary(2): [b"\0\0", None, b"ab"],
        pa.date64(): [86_400_000, None, 0],
        pa.time32("s"): [1, None, 2],
        pa.timestamp("ns", "+02:00"): [1, None, -1],
        pa.decimal256(50, 10): [Decimal("1e-10"), None, Decimal("1e39")],
        pa.list_(pa.list_(pa.int8(), 2), 1): [[[1, 2]], None, [[3, 4]]],
        pa.list_(pa.string(), 2): [["a", "b"], None, ["", "c"]],
        pa.large_list(pa.bool_()): [[True], None, []],
        pa.list_(pa.float64()): [[1, 2], [3, 4], [5, 6]],
        pa.struct([("t", pa.timestamp("s")), ("xy", pa.list_(pa.int8(), 2))]): [
            {"t": None, "xy": [1, 2]},
            None,
            {"t": 1, "xy": [3, 4]},
        ],
        pa.dictionary(pa.uint8(), pa.string()): ["x", None, "y"],
    }
    arrow = pa.table({str(type): pa.array(values, type) for type, values in types.items()})
    arrow = arrow.replace_schema_metadata({"source": "a test"})
    table = file.create_table("t", arrow)
    assert pa.table(table).equals(arrow, check_metadata=True)
    table.append(arrow[1:])
    table.append(arrow[2:])
    assert pa.table(table).equals(pa.concat_tables([arrow, arrow[1:], arrow[2:]]))
    assert len(table[:]) == len(table.to_pandas()) == 6


@pytest.mark.parametrize("source", ["counted", "indexed", "stepped", "columns", "records"])
def test_a_range_of_rows_is_that_of_the_whole_frame(file, source, monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 40)
    columns = {"n": [2**60 + 1, None, *range(8)], "x": np.arange(10.0)}
    frame = pd.DataFrame(
        columns | {"n": pd.array(columns["n"]), "kind": pd.Categorical([*"ab"] * 5)}
    )
    sources = {
        "counted": frame,
        "indexed": frame.set_axis(list("ABCDEFGHIJ")),
        "stepped": pa.Table.from_pandas(frame.set_axis(pd.RangeIndex(50, 20, -3, name="step"))),
        "columns": columns,
    }
    file["records"] = np.array([(n, n / 2) for n in range(10)], "i4, f8")
    is_stored = source in sources
    table = file.create_table("t", sources[source]) if is_stored else h5bind.Table(file["records"])
    whole = table.to_pandas()
    for start, stop in [
        (0, 2),
        (1, 9),
        (-3, None),
        (None, -1),
        (4, 99),
        (5, 5),
        (7, 2),
        (99, None),
    ]:
        part = table.to_pandas(start=start, stop=stop)
        pd.testing.assert_frame_equal(part, whole.iloc[start:stop])


def test_nan_and_null_stay_apart_unless_they_came_from_numpys_floats(file):
    first, nan = pa.table(file.create_table("arrow", pa.table({"x": [None, np.nan]})))["x"]
    assert first.as_py() is None and np.isnan(nan.as_py())
    assert pa.table(file.create_table("pandas", pd.DataFrame({"x": [np.nan]})))["x"].null_count == 1


def test_polars_round_trip(file):
    frame = pl.DataFrame(
        {
            "text": ["a", None],
            "category": pl.Series([None, "a"], dtype=pl.Categorical),
            "enum": pl.Series(["a", "b"], dtype=pl.Enum(["b", "c", "a"])),
            "list": [[1], []],
            "words": [["a", "é"], None],
            "array": pl.Series([[1, 2], [3, 4]], dtype=pl.Array(pl.Float32, 2)),
            "struct": [{"s": "x"}, None],
            "time": [datetime.datetime(2020, 1, 1), None],
            "nothing": [None, None],
        }
    )
    table = file.create_table("t", frame)
    table.append(frame)
    polars.testing.assert_frame_equal(pl.DataFrame(table), pl.concat([frame, frame]))


def test_duckdb_round_trip_while_it_reads_the_same_file(file):
    source = file.create_table("source", {"n": np.arange(5000)})
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as database:
        database.register("source", source)
        query = "select (n % 3)::varchar k, sum(n) s, nullif(min(n), 0) m from source group by 1"
        table = file.create_table("t", database.sql(query))
        database.register("t", table)
        assert sorted(database.sql("from t").fetchall()) == sorted(database.sql(query).fetchall())
        source.append(database.sql("select n + 5000 as n from source"))
    assert source["n"].tolist() == list(range(10_000))


def test_parquet_from_pandas(file):
    columns = ["int", "speed m/s", "text", "Int64", "zoned", "month", "grade", "money", "list"]
    frame = FRAME[columns].set_axis(["a", "b", "c"])
    stream = io.BytesIO(frame.to_parquet())
    table = file.create_table("t", pyarrow.parquet.read_table(stream))
    assert_frame_equal(table.to_pandas(), frame)


def test_a_stream_is_stored_as_it_comes(file, monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 100_000)
    schema = pa.schema({"n": pa.int64(), "kind": pa.dictionary(pa.int8(), pa.string())})
    held = []

    def batches():
        for number in range(200):
            held.append(pa.total_allocated_bytes() + tracemalloc.get_traced_memory()[0])
            numbers = pa.array(np.full(5000, number), mask=np.full(5000, number == 150))
            kinds = pa.DictionaryArray.from_arrays(np.zeros(5000, "i1"), [f"k{number}"])
            yield pa.record_batch([numbers, kinds], schema)

    tracemalloc.start()
    table = file.create_table("t", pa.RecordBatchReader.from_batches(schema, batches()))
    tracemalloc.stop()
    assert max(held) - held[0] < 2_000_000  # of 9 MB
    expected = [(None if n == 150 else n, f"k{n}") for n in range(200)]
    assert table[::5000].tolist() == expected
    assert pa.table(table)["kind"][-1].as_py() == "k199"


def test_a_stream_without_batches(file):
    schema = pa.schema({"n": pa.int8(), "kind": pa.dictionary(pa.int8(), pa.string())})
    table = file.create_table("t", pa.RecordBatchReader.from_batches(schema, []))
    assert pa.table(table).equals(schema.empty_table())


def failing_stream():
    yield pa.record_batch({"x": np.zeros(1000)})
    yield pa.record_batch({"x": np.zeros(1000)})
    raise OSError("the source is gone")


@pytest.mark.parametrize(
    ("frame", "error", "words"),
    [
        ({"a": [1], "b": [1, 2]}, ValueError, "column 'b'.*length is 2"),
        ({"a": [1], "b": [[[1]]]}, TypeError, "column 'b'.*no counterpart"),
        ({"a": [1], "b": [[1, None]]}, ValueError, "column 'b'.*within a list"),
        ({"a": [1], "b": ["x\0y"]}, ValueError, "column 'b'.*NUL"),
        ({"a": [1], "b": "x"}, TypeError, "column 'b'.*one string"),
        ({"a\0": [1]}, ValueError, "NUL"),
        ({"a": [1], "b": {0: 5}}, TypeError, "column 'b'.*a dict"),
        ({"a": pd.Series([1, 2]), "b": pd.Series([2, 1], [1, 0])}, ValueError, "column 'b'.*index"),
        *(
            (form({"b": pd.Series(values, dtype=object)}), ValueError, "'b'.*would be stored as")
            for form in (dict, pd.DataFrame)
            for values in [
                [datetime.date(2020, 1, 1), datetime.datetime(2020, 1, 1, 5)],
                [datetime.time(1, tzinfo=datetime.UTC)],
                [pd.Timestamp(0, tz="Asia/Tokyo"), pd.Timestamp(0)],
                [datetime.date(2020, 1, 1), 5],
                [datetime.timedelta(1), 5],
                [b"a", "b"],
                [{"at": pd.Timestamp(1)}],
            ]
        ),
        *(
            (form({"b": pd.Categorical(DAY_AND_HOUR)}), ValueError, "'b'.*would be stored as")
            for form in (dict, pd.DataFrame)
        ),
        ({"b": pd.DataFrame({"x": [1]})}, TypeError, "column 'b'.*a DataFrame"),
        ({"b": np.ma.array([[1, 2]], mask=[[0, 1]])}, ValueError, "column 'b'.*within a list"),
        ({"b": pa.array([Decimal(100)]).view(pa.decimal128(2))}, ValueError, "'b'.*precision"),
        (pd.DataFrame({"a": [1], "b": [object()]}), ValueError, "column 'b'"),
        (pd.DataFrame({"a": [1, 2], "b": ["x", 1]}), TypeError, "column 'b'"),
        (pd.DataFrame({"a": [1], "b": [1j]}), TypeError, "column 'b'"),
        (pd.DataFrame([[1, 2]], columns=["b", "b"]), ValueError, "column 'b' appears twice"),
        (pa.table([[1], [2]], ["b", "b"]), ValueError, "column 'b' appears twice"),
        (pd.DataFrame(), ValueError, "no column"),
        (pl.Series([1]), TypeError, "Unable to store Series"),
        ([1, 2], TypeError, "a frame is"),
    ],
)
def test_bad_input_changes_nothing(file, frame, error, words):
    with pytest.raises(error, match=words) as caught:
        file.create_table("a/b", frame)
    assert "'/a/b' in" in str(caught.value) and list(file) == []


def test_a_stream_that_fails_leaves_nothing(file, monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 1000)
    reader = pa.RecordBatchReader.from_batches(pa.schema({"x": pa.float64()}), failing_stream())
    with pytest.raises(OSError, match="the source is gone"):
        file.create_table("t", reader)
    assert list(file) == []


def test_bad_names_and_options_change_nothing(file, path):
    file["taken"] = 1
    with pytest.raises(ValueError, match="already exists"):
        file.create_table("taken", {"x": [1]})
    with pytest.raises(TypeError, match="'scaleoffset' is not among"):
        file.create_table("t", {"x": [1]}, scaleoffset=0)
    with pytest.raises(ValueError, match="rows in a chunk"):
        file.create_table("t", {"x": [1]}, chunks=(2, 2))
    with h5bind.File(path) as reader, pytest.raises(ValueError, match="Unable to create table"):
        reader.create_table("t", {"x": [1]})
    assert list(file) == ["taken"]


def test_a_table_can_be_made_through_a_link_and_copied(file, tmp_path):
    with h5bind.File(tmp_path / "other.h5", "w") as other:
        other.create_group("g")
    file["away"] = h5bind.ExternalLink(str(tmp_path / "other.h5"), "/g")
    file.create_table("away/t", FRAME)
    file.copy("away/t", "copy")
    copy = h5bind.Table(file["copy"])
    copy.append(FRAME)
    assert_frame_equal(copy.to_pandas(), pd.concat([FRAME, FRAME], ignore_index=True))
    with h5bind.File(tmp_path / "other.h5") as other:
        assert_frame_equal(h5bind.Table(other["g/t"]).to_pandas(), FRAME)


def test_the_examples_in_the_docstrings():
    runner = doctest.DocTestRunner()
    for example in doctest.DocTestFinder().find(table_module):
        with h5bind.File.in_memory() as file:
            example.globs = {"h5bind": h5bind, "np": np, "f": file}
            runner.run(example)
    assert runner.tries and not runner.failures


@pytest.mark.parametrize("new", [[0.5, 2.0], [5, 6], ["x", "y"]])
def test_a_column_that_was_replaced_is_not_forced_into_its_old_type(file, new):
    frame = FRAME[["text", "Int64", "month", "money", "grade"]][:2]
    file.create_table("t", frame)
    for name in frame:
        del file["t"][name]
        file["t"].create_dataset(name, data=new, maxshape=(None,))
    table = h5bind.Table(file["t"])
    for found in (table.to_pandas(), pa.table(table).to_pandas()):
        assert found.to_dict("list") == dict.fromkeys(frame, new)
    table.append({name: [None] for name in frame})
    assert pa.table(table).to_pydict() == {name: [*new, None] for name in frame}


def test_times_beyond_arrows_range_are_refused(file):
    with pytest.raises(ValueError, match="column 'x'"):
        file.create_table("t", {"x": np.array([2**60 + 1], "m8[D]")})
