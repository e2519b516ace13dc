"""Parquet and Feather mean what their data frames meant, and dates written as numbers are dates."""

import io
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyarrow.feather import write_feather

from ergode.core.errors import InputError
from ergode.io import read_edges
from ergode.io.data import open_data
from ergode.networks import GrowingGraph

EDGES = pd.DataFrame({"source": [1, 2, 3], "target": [2, 3, 4]})


def saved(write):
    write(file := io.BytesIO())
    return file.getvalue()


@pytest.fixture(params=["to_parquet", "to_feather"])
def store(request):
    return lambda frame: saved(getattr(frame, request.param))


@pytest.mark.parametrize("form", ["write_ipc", "write_ipc_stream", "write_parquet"])
@pytest.mark.parametrize("kind", [pl.Categorical, pl.Enum(["1", "b"])])
def test_factors_of_polars(measure, form, kind):
    frame = pl.DataFrame({"k": pl.Series(["b", None, "1", "1"], dtype=kind)})
    assert measure(saved(getattr(frame, form))) == (["k"], [["b", "", "1", "1"]])


def test_intervals_are_levels(measure):
    bins = pa.array([{"left": 0, "right": 5}, {"left": 5, "right": 9}])
    table = pa.table({"g": pa.DictionaryArray.from_arrays([0, 1, 0], bins)})
    (levels,) = measure(saved(lambda file: write_feather(table, file)))[1]
    assert levels[0] == levels[2] != levels[1]


def test_numbered_levels_are_a_factor_and_still_ids(measure, read, store):
    frame = pd.DataFrame({"a": [10, 20, 10], "b": ["1", None, "2"]}).astype("category")
    assert measure(store(frame))[1] == [["10", "20", "10"], ["1", "", "2"]]
    assert read(store(EDGES.astype("category")), order="id").nodes.tolist() == [1, 2, 3, 4]


@pytest.mark.parametrize("frequency", ["Y", "Y-JUN", "Q", "Q-MAR", "M", "2M", "W", "W-WED", "D", "h", "min"])
def test_periods_begin_when_pandas_says(measure, store, frequency):
    periods = pd.PeriodIndex(["1961-05-17 13:05", None, "2020-02-29"], freq=frequency)
    expected = periods.to_timestamp().to_numpy().astype("M8[s]").astype(str).tolist()
    assert measure(store(pd.DataFrame({"t": periods})))[1] == [expected]


@pytest.mark.parametrize("unit", ["s", "us", "ns"])
def test_durations(measure, read, store, unit):
    frame = EDGES.assign(time=pd.to_timedelta([1, 2, 3], unit="D").as_unit(unit))
    assert measure(store(frame))[1][2] == [86_400, 172_800, 259_200]
    assert np.array_equal(read(store(frame)).times, GrowingGraph.from_frame(frame).times)


def test_a_column_that_cannot_be_read_is_refused_only_if_used(read):
    table = pa.table({**EDGES, "odd": pa.array([[2**62]] * 3, pa.list_(pa.timestamp("us")))})
    content = saved(lambda file: pq.write_table(table, file))
    assert read(content).n_edges == 3
    with pytest.raises(InputError, match=r"Column 'odd' .* cannot be read"):
        read(content, time="odd")


def test_a_named_range_is_a_column(measure, store):
    frame = pd.DataFrame({"y": [1.5, 4]}, pd.RangeIndex(2001, 2011, 5, name="year"))
    assert measure(store(frame)) == (["y", "year"], [[1.5, 4], [2001, 2006]])
    assert measure(store(frame.rename_axis(None)))[0] == ["y"]


def test_the_largest_unsigned_integer(measure, store):
    assert measure(store(pd.DataFrame({"x": np.array([2**64 - 1, 1], np.uint64)})))[1] == [[2.0**64, 1]]


@pytest.mark.parametrize("first", [1234567890123456780, 10**24])
def test_long_decimal_ids(read, store, first):
    graph = read(store(EDGES.map(lambda k: Decimal(first + int(k)))), order="id")
    assert list(map(int, graph.nodes)) == [first + k for k in (1, 2, 3, 4)]


def test_refusals_name_their_cause(read, tmp_path):
    with pytest.raises(InputError, match="more than 64 bits"):
        read(saved(pl.DataFrame({"a": [1], "b": [2]}).cast(pl.Int128).write_parquet))
    with pytest.raises(InputError, match="is a folder"), open_data(tmp_path):
        pass


@pytest.mark.parametrize("name", ["date", "time", "joined"])
@pytest.mark.parametrize("pattern", ["%Y%m", "%Y%m%d", "%Y%m%d%H%M", "%Y%m%d%H%M%S"])
def test_dates_written_as_numbers(tmp_path, name, pattern):
    texts = pd.to_datetime(["2003-12-31 23:59:58", "2004-01-01 00:00:01", "2004-02-29 12:30:00"]).strftime(
        pattern
    )
    frame = EDGES.assign(**{name: texts.astype(int)})
    frame.to_csv(path := tmp_path / "edges.csv", index=False)
    for graph in read_edges(path), GrowingGraph.from_frame(frame):
        assert np.array_equal(graph.times[1:], pd.to_datetime(texts, format=pattern))


def test_numbers_that_only_resemble_dates(read):
    assert read("source,target,time\na,b,20031105\nb,c,20031107\n").times.dtype.kind == "i"
    with pytest.raises(InputError, match=r"20030231 .* not in the calendar"):
        read("source,target,date\n" + "a,b,20030131\n" * 20 + "b,c,20030231\n")
