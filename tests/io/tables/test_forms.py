"""Archives, typed formats, and the options for what cannot be guessed."""

import bz2
import io
import json
import lzma
import os
import subprocess
import sys
import zipfile
from datetime import UTC, datetime

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from ergode.core.columns.factorize import factorize
from ergode.core.errors import InputError
from ergode.io.data import open_data
from ergode.io.tables.integers import read_integers

FRAME = pd.DataFrame({"source": ["007", "é"], "target": ["7", "007"], "time": [2**60 + 1, 2**60]})
TEXT = FRAME.to_csv(index=False).encode()


def zipped(**members):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file.getvalue()


def feather(frame, **options):
    frame.to_feather(file := io.BytesIO(), **options)
    return file.getvalue()


FORMS = {
    "bz2": bz2.compress(TEXT),
    "xz": lzma.compress(TEXT),
    "zstd": pa.compress(TEXT, "zstd", asbytes=True),
    "zip": zipped(edges=TEXT, README="Hello", __MACOSX="x"),
    "feather": feather(FRAME),
    "feather of factors": feather(FRAME.astype({"source": "category"}), compression="zstd"),
    "JSON lines": FRAME.to_json(orient="records", lines=True).encode(),
    "JSON records": FRAME.to_json(orient="records", indent=1).encode(),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_table_in_each_form_and_cut_short(read, form):
    events = read(FORMS[form]).events
    assert [list(events.source), list(events.target), list(events.time)] == FRAME.T.to_numpy().tolist()
    with pytest.raises(InputError, match=r"damaged|no table"):
        read(FORMS[form][:-9])


def test_an_archive_of_several_tables_and_json_of_none(read):
    with pytest.raises(InputError, match=r"2 files \(edges, nodes\)"):
        read(zipped(edges=TEXT, nodes="id"))
    with pytest.raises(InputError, match="JSON but no table"):
        read(json.dumps({"a": [1, 2], "b": [2, 3]}))


def test_partition_columns_that_are_asked_for(tmp_path):
    (folder := tmp_path / "year=2020" / "site=a%20b").mkdir(parents=True)
    pd.DataFrame({"y": [1.5, 2.5]}).to_parquet(folder / "part.parquet")
    with open_data(folder / "part.parquet", asked=["Year", "site"]) as table:
        assert table.names == ["y", "site", "year"]
        assert (table.texts(1)[0], table.numbers(2).tolist()) == (["a b"], [2020, 2020])


def test_stored_times_do_not_depend_on_the_time_zone(tmp_path):
    times = [datetime(1900, 1, 3, tzinfo=UTC), datetime(2020, 6, 1, tzinfo=UTC)]
    FRAME.assign(time=times).to_parquet(path := tmp_path / "old.parquet")
    code = "import sys, ergode.io.data as d\nwith d.open_data(sys.argv[1]) as t: print(*t.times(2))"
    done = subprocess.run(
        [sys.executable, "-c", code, path], env=os.environ | {"TZ": "Europe/Paris"}, capture_output=True
    )
    assert done.stdout.split() == [b"1900-01-03T00:00:00.000000", b"2020-06-01T00:00:00.000000"]


def test_one_id_in_two_spellings(read):
    assert read("from,to\nJos\u00e9,a\nJose\u0301,b\n").n_nodes == 3
    assert read(pd.DataFrame({"from": ["\u00e9"], "to": ["e\u0301"]}).to_parquet()).n_nodes == 1
    assert set(read("from,to\n7,1e+05\n100000,1.2e+07\n").nodes) == {"7", "100000", "12000000"}
    for rows, cause in [
        ("a,1e+05\n100000,b", r"1e\+05 and another as 100000"),
        ("1,2\n2.0,3", "2.0 and another as 2"),
        ("1,1.23457E+11\n2,3", "lost digits"),
    ]:
        with pytest.raises(InputError, match=cause):
            read(f"from,to\n{rows}\n")


def test_hashtags_and_comments(read):
    graph = read(text := "source,target\n#rain,ann\nbob,ann\n#fog,bob\ncy,ann\n")
    assert (graph.n_nodes, graph.n_edges) == (5, 4) and "comment='#'" in graph.folded.notes[0]
    assert read(text, comment="#").n_edges == 2
    with pytest.raises(InputError, match="comment='none'"):
        read(text + "#bob,cy\n")
    assert read(text + "#bob,cy\n# x,y\n", comment="none").n_edges == 6
    assert set(read("// by hand\n1 2\n// 2 3\n#4 1\n", comment="//").nodes) == {"1", "2", "#4"}


def test_lines_to_skip(read, measure, workbook):
    assert measure("3\n1,2,3,4\n\nx,y\n1.5,2\n", skip=2) == (["x", "y"], [[1.5], [2]])
    assert measure(workbook(Data=[[], [3], ["x", "y"], [1.5, 2]]), skip=2) == (["x", "y"], [[1.5], [2]])
    assert read("3 2\n1 2\n2 3\n", skip=1, nodes="id\n3\n2\n1\n").nodes.tolist() == ["3", "2", "1"]
    with pytest.raises(InputError, match="no rows"):
        measure("x\n1\n", skip=10**30)


def test_a_last_name_for_many_columns(read, tmp_path):
    text = "user,item,when,features\n" + "".join(f"{i},{i + 9},{i},0.5,1.5,2\n" for i in range(4))
    for ends in ((1, 2, 3), ("user", "item", "when")):
        assert read(text, **dict(zip(("source", "target", "time"), ends, strict=True))).n_nodes == 8
    for content, asked in ((text, ["features"]), ("x,y,z\n1,5,2,5,3,5\n2,5,3,5,4,5\n", ["x", "y"])):
        (path := tmp_path / "t.csv").write_text(content)
        with pytest.raises(InputError, match="names for 6 columns"), open_data(path, asked=asked):
            pass


def test_the_header_of_pandas_above_whole_numbers(measure):
    with pytest.raises(InputError, match="header=True"):
        measure("0,1\n1,22\n2,9\n3,1\n", decimal=".")


def test_a_cell_longer_than_a_block_of_the_parser(measure):
    assert measure(f'x,note\n1,a\n2,"{(long := "b" * 5_000_000)}"\n3,a\n')[1][1] == ["a", long, "a"]


@pytest.mark.parametrize("odd", ["07", "-0", "+7", "7.0", "1e5", "", " 7", "-", "7,7", "9" * 19, "7\n"])
def test_only_the_plainest_integers_take_the_short_way(odd):
    assert read_integers("0,-12\n" + "9" * 18 + ",7", ",", 2).tolist() == [[0, 10**18 - 1], [-12, 7]]
    assert read_integers(f"1,2\n{odd},3\n", ",", 2) is None


def test_a_large_file_of_integers_keeps_a_late_odd_id(read):
    pairs = np.random.default_rng(0).integers(10**9, size=(60_000, 2))
    text = "from,to\n" + "".join(f"{u},{v}\n" for u, v in pairs.tolist())
    assert read(text).events.target.tolist() == pairs[:, 1].astype(str).tolist()
    assert read(text + "7,007\n").events.target[-1] == "007"


@pytest.mark.parametrize("scale", [1, 10**6, 2**52])
def test_factorize_is_numpys_unique(scale):
    values = scale * np.random.default_rng(0).integers(-1000, 1000, 3000)
    for column in (values, values.astype("M8[us]"), values.astype("S")):
        distinct, (codes,) = factorize([column.copy()])
        assert np.array_equal(np.sort(distinct), np.unique(column)) and np.array_equal(
            distinct[codes], column
        )


def test_weights_that_cannot_be_read_are_named(read):
    graph = read(text := "from,to,weight\na,b,1\nb,c,about 2\n")
    assert graph.events.weight is None and "there are no weights" in str(graph.folded)
    with pytest.raises(InputError, match="'about 2'"):
        read(text, weight="weight")
