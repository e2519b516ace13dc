"""Tables of measurements as programs and people write them."""

import io
import sys
from math import inf
from pathlib import Path

import numpy as np
import pytest

from ergode.core.columns.lookup import find_column
from ergode.core.errors import InputError
from ergode.io.data import open_data

CURVES = Path(__file__).parents[4] / "shared/data/curves"
CLEAN = "x,y\n0.5,1\n1.25,-2\n3,4\n"
X, Y = [0.5, 1.25, 3], [1, -2, 4]
DAYS = ["2020-01-31T00:00:00", "2020-02-01T00:00:00"]


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.replace(",", ", "),
        CLEAN.replace(",", "   "),
        CLEAN.replace(",", " | "),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", " ").replace(".", ","),
        CLEAN.replace("\n", ",,\r\n") + ",,,\r\n",
        CLEAN.replace("\n", "\n\n"),
        CLEAN.replace("-", "−"),
        "#" + CLEAN,
        "# made by hand\n# x y\n" + CLEAN[4:].replace(",", " "),
        "sep=,\n" + CLEAN,
        "Trial 3\n" + CLEAN,
        "Trial 3,\n,\n" + CLEAN,
        "Trial 3, second run\n\n" + CLEAN,
        "Trial 3\nExported:,2024-01-05\n\n" + CLEAN,
        "Results of the trial\n" + CLEAN.replace(",", " "),
        "A\nlong\nlist\nof\nnotes\non\nthe\ntrial\n" + CLEAN,
        '# a "quote\n' + CLEAN.replace("y\n", "y\n# Step size = 0.8\n# 1, 2\n") + "# \n#  Elapsed: 1 s\n",
        'x,y\n"0,5",1\n"1,25",-2\n3,4\n',
        "x,y\n0.5,1\nx,y\n1.25,-2\n3,4\n",
    ],
)
def test_forms_of_one_table(measure, content):
    assert measure(content) == (["x", "y"], [X, Y])


@pytest.mark.parametrize(
    ("content", "names", "columns"),
    [
        ("# note\n1.5 1\n2 3\n", ["", ""], [[1.5, 2], [1, 3]]),
        ("1.5\n2\n", [""], [[1.5, 2]]),
        ("x\n1,5\n2,5\n", ["x"], [[1.5, 2.5]]),
        ("1,5\n2,05\n", [""], [[1.5, 2.05]]),
        ("Length, cm\n1,5\n2,05\n", ["Length, cm"], [[1.5, 2.05]]),
        ("x,y\n1.5,2.5\n3.5\n", ["x", "y"], [[1.5, 3.5], [2.5, None]]),
        ("1990Q1,1\n1990Q4,2\n", ["", ""], [["1990-01-01T00:00:00", "1990-10-01T00:00:00"], [1, 2]]),
        ("1,5\n2\n", [""], [[1.5, 2]]),
        ("1,5\n2,-5\n", ["", ""], [[1, 2], [5, -5]]),
        ("a,b\n1,5\n2,5\n", ["a", "b"], [[1, 2], [5, 5]]),
        ('x\n""\n1.5\n""\n2\n""\n', ["x"], [[None, 1.5, None, 2, None]]),
        ("x\n1.5\n\n2\n3\n\n\n", ["x"], [[1.5, None, 2, 3]]),
        ("x\r\r\n1.5\r\r\n2\r\r\n", ["x"], [[1.5, 2]]),
        ("Water level\n1.5\n2\n", ["Water level"], [[1.5, 2]]),
        ("Lake Huron\n\nlevel\n1.5\n2\n", ["level"], [[1.5, 2]]),
        ("x\ninf\n-Inf\n1\n#N/A\n.\n", ["x"], [[inf, -inf, 1, None, None]]),
        ("inf;NA\n1,5;2\n-inf;3\n", ["", ""], [[inf, 1.5, -inf], [None, 2, 3]]),
        ("a,b\n1,2\n,\nNaN,NaN\n3,4\n", ["a", "b"], [[1, None, None, 3], [2, None, None, 4]]),
        ("g,b\nu,2\n,\nv,4\n", ["g", "b"], [["u", "v"], [2, 4]]),
        ('"a" "b"\n"1" 1.5 "u v"\n"2" 2.5 "w"\n', ["", "a", "b"], [[1, 2], [1.5, 2.5], ["u v", "w"]]),
        ('"x"\n"1" 1.5\n"2" 2.5\n', ["", "x"], [[1, 2], [1.5, 2.5]]),
        ("a\tb\nr\t1\t2\ns\t3\t4\n", ["", "a", "b"], [["r", "s"], [1, 3], [2, 4]]),
        (",0\n0,1.5\n1,2.5\n", ["", "0"], [[0, 1], [1.5, 2.5]]),
        ("0,1,2\n0.5,1,2\n1.5,3,4\n", ["0", "1", "2"], [[0.5, 1.5], [1, 3], [2, 4]]),
        ("0\n0.5\n2.0\n", ["0"], [[0.5, 2]]),
        ("0\n1\n1\n0\n", [""], [[0, 1, 1, 0]]),
        ("y,400,410,420\n1,2,3,4\n", ["y", "400", "410", "420"], [[1], [2], [3], [4]]),
        ("u,1\nv,2\nu,3\n", ["", ""], [["u", "v", "u"], [1, 2, 3]]),
        ("state\nup\ndown\nup\nup\n", ["state"], [["up", "down", "up", "up"]]),
        ("up\ndown\nup\n", [""], [["up", "down", "up"]]),
        ("city\nNew York\nSan Jose\nNew York\nSan Jose\n", ["city"], [["New York", "San Jose"] * 2]),
        ("% change,y\n1.5,2\n", ["% change", "y"], [[1.5], [2]]),
        ("g,y\n1_1,1\n1_2,2\n", ["g", "y"], [["1_1", "1_2"], [1, 2]]),
        ("g,y\nNone,1\nMild,2\nNA,3\n", ["g", "y"], [["None", "Mild", ""], [1, 2, 3]]),
        ('"Time\n(s)",y\n1,2\n3,4\n', ["Time (s)", "y"], [[1, 3], [2, 4]]),
        ("a;b\n1.234;0,5\n2.500;1,250\n", ["a", "b"], [[1234, 2500], [0.5, 1.25]]),
        ('a,b\n"1,234",0.5\n"2,500",1\n', ["a", "b"], [[1234, 2500], [0.5, 1]]),
        ("a,b\n5%,$1.50\n12.5 %,($2)\n", ["a", "b"], [[0.05, 0.125], [1.5, -2]]),
        ("land,2001,2002,2003\nu,1,5,2\n", ["land", "2001", "2002", "2003"], [["u"], [1], [5], [2]]),
        ("1,2,3\n4,5,6\n", ["", "", ""], [[1, 4], [2, 5], [3, 6]]),
        ("n,y\n1700000000000000001,1\n", ["n", "y"], [[1700000000000000001], [1]]),
        ("d;y\n31.01.2020;1,5\n01.02.2020;2\n", ["d", "y"], [DAYS, [1.5, 2]]),
        ('"Jan 31, 2020",1\n"Feb 1, 2020",2\n', ["", ""], [DAYS, [1, 2]]),
        ("2020-01-31 00:00 1\n2020-02-01 00:00 2\n", ["", ""], [DAYS, [1, 2]]),
        ("31 Jan 2020\n1 Feb 2020\n", [""], [DAYS]),
    ],
)
def test_no_row_is_lost_or_invented(measure, content, names, columns):
    assert measure(content) == (names, columns)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "no rows"),
        ("# nothing\n", "only comments"),
        ("1,5\n2,5\n", "two whole numbers or one with a decimal comma"),
        ("0\n0.5\n0.25\n", "header=True.*header=False"),
        ("0,1\n0.5,0.75\n", "header=True.*header=False"),
        ("1.5x,2\n1.5,3\n2.5,4\n", "header=True.*header=False"),
        ("6 2\n" + "1.5 2.5\n" * 6, "count of the rows"),
        ("6\n" + "1.5\n" * 6, "count of the rows"),
        ("3\n1.5,2\n2.5,3\n3.5,4\n", "a count or a title"),
        ("x,y\n1,2\n2,3O\n3,4\n", "'3O' in column 'y'"),
        ("x,y\nlost,1\n1,2\n2,3\n3,4\n", "'lost' in column 'x'"),
        ("x,y\n1,2\n#DIV/0!,3\n3,4\n", "#DIV/0!"),
        ("x,y\n$5,2\n€7,3\n", "convert them to one"),
        ("400,410,420\n0.25,0.75,0.50\n", "header=True.*header=False"),
        ("x,y\n1,5,2,5\n1,5,3,5\n", "2 names for 4 columns"),
        ("x y\n1 2\n3\n4 5\n6 7\n", "2 columns"),
        ("New York 5\nRome 3\nOslo 4\nBern 2\n", "header=True|2 columns"),
        ("site,n\narm,1\nleg,2\nTotal,3\n", "sum up the others"),
        ("x\n1 234,5\n2 345,5\n", "1 name for 2 columns"),
        ("a;b\n1.234;1\n2.345;2\n", "decimals or thousands"),
        ("<!DOCTYPE html>\n<table>", "web page"),
        ('[{"x": 1, "y": 2}', "JSON"),
    ],
)
def test_faults_are_named_in_one_line(measure, content, cause):
    with pytest.raises(InputError, match=cause) as error:
        measure(content)
    assert "\n" not in str(error.value)


def test_the_options_settle_what_is_unclear(measure):
    assert measure("1,5\n2,5\n", decimal=",")[1] == [[1.5, 2.5]]
    assert measure("1,5\n2,5\n", decimal=".")[1] == [[1, 2], [5, 5]]
    assert measure("0\n0.5\n", header=True) == (["0"], [[0.5]])
    assert measure("0\n0.5\n", header=False) == ([""], [[0, 0.5]])
    assert measure("site\narm\nleg\n", asked=["Site"]) == (["site"], [["arm", "leg"]])


def test_row_counters_and_numbered_names(tmp_path):
    for text, counter in [(",a\n0,5\n2,6\n", True), ("a,b\n0,5\n1,6\n", False), (",a\nu,5\nv,6\n", False)]:
        (path := tmp_path / "t.csv").write_text(text)
        with open_data(path) as table:
            assert (table.is_row_counter(0), table.is_row_counter(1)) == (counter, False)
    path.write_text("0,1,2\n0.5,1.5,2.5\n")
    with open_data(path) as table, pytest.raises(InputError, match="named by numbers"):
        assert find_column(table, "1", "x") == 1
        find_column(table, "3", "y")


@pytest.mark.parametrize(("separator", "quote"), [(",", ""), (";", '"'), (" ", '"'), ("\t", "")])
def test_a_wide_table(tmp_path, separator, quote):
    values = np.random.default_rng(0).normal(size=(6, 9000))
    values[2, 7] = np.nan
    rows = [[f"{quote}{name}{quote}" for name in ("site", *(f"x{j}" for j in range(9000)))]]
    rows += [[f"{quote}s{i % 2}{quote}", *map(repr, row)] for i, row in enumerate(values.tolist())]
    text = "".join(separator.join(row) + "\n" for row in rows)
    (path := tmp_path / "wide.csv").write_text(text.replace(".", ",") if separator == ";" else text)
    with open_data(path) as table:
        assert [table.kind(j) for j in range(9001)] == ["text"] + ["number"] * 9000
        assert np.array_equal(table.matrix(range(1, 9001)), values, equal_nan=True)
        assert table.texts(0)[1].tolist() == [0, 1] * 3 and table.names[-1] == "x8999"
    path.write_text(text.replace(repr(values.item(4, 8000)), "oops"))
    with open_data(path) as table, pytest.raises(InputError, match="'oops' in column 'x8000'"):
        table.matrix(range(1, 9001))


def test_many_factors(measure):
    cells = np.random.default_rng(0).choice(["AA", "AB", "BB"], (8, 120)).tolist()
    header = [f"snp{j}" for j in range(120)]
    text = "".join(",".join(row) + "\n" for row in [header, *cells])
    assert measure(text) == (header, np.transpose(cells).tolist())


def test_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(CLEAN.encode("utf-16"))))
    with open_data("-") as table:
        assert table.name == "standard input" and table.matrix([0, 1]).T.tolist() == [X, Y]


@pytest.mark.skipif(not CURVES.exists(), reason="needs the shared data")
@pytest.mark.parametrize(
    ("file", "options"),
    [
        ("mcycle/mcycle.csv", {}),
        ("ngrip/NGRIP_10yr.csv", {"comment": "#"}),
        ("tbill_daily/DTB3.csv", {"na_values": "."}),
        ("fish_polarisation/ectropus.csv", {"header": None}),
    ],
)
def test_public_files_read_as_pandas_reads_them_when_told_how(file, options):
    import pandas as pd

    expected = pd.read_csv(CURVES / file, **options).select_dtypes("number")
    with open_data(CURVES / file) as table:
        found = table.matrix(i for i in range(len(table.names)) if table.kind(i) == "number")
    np.testing.assert_allclose(found, expected.to_numpy(), rtol=1e-14)


@pytest.mark.parametrize(
    "title", ["Trial 3, second run\n", "Trial 3, second run\nExported 2024-01-05\n", "Doe,Roe\nTrial 3\n\n"]
)
def test_a_title_with_as_many_commas_as_the_table(measure, title):
    assert measure(title + CLEAN) == (["x", "y"], [X, Y])


@pytest.mark.parametrize(
    ("top", "names", "separator"),
    [
        ("Dose given, effect\n(mg),(mm)\n", ["Dose given", "effect"], ","),
        ("dose,effect\nmg,mm\n", ["dose", "effect"], ","),
        ("Details,Values\ndose,effect\n", ["dose", "effect"], ","),
        ("x,y\nPosition,Height\n,(micron)\n", ["x", "y"], ","),
        ("Trial results\ndose effect\n", ["dose", "effect"], " "),
    ],
)
def test_one_of_several_rows_of_words_is_the_header(tmp_path, top, names, separator):
    (path := tmp_path / "t.csv").write_text(top + CLEAN.removeprefix("x,y\n").replace(",", separator))
    with open_data(path) as table:
        assert (table.names, table.matrix([0, 1]).T.tolist()) == (names, [X, Y])
        assert "for the header, and left out" in table.notes[0]


def test_a_title_above_a_single_column(measure):
    assert measure("Huron\nlevel\n1.5\n2\n") == (["level"], [[1.5, 2]])


def test_a_first_row_of_faulty_cells_is_no_header(measure):
    with pytest.raises(InputError, match="is not a number"):
        measure("x, y\nlost,lost\n" + CLEAN.removeprefix("x,y\n") * 5)


@pytest.mark.parametrize("length", [7, 8, 9, 63, 64, 65, 200_000])
@pytest.mark.parametrize("quote", ["", '"'])
def test_a_late_long_cell_is_read_whole(measure, length, quote):
    labels = ["u", "v"] * 150 + ["w" * length, "é" * length]
    text = "site,y\n" + "".join(f"{quote}{label}{quote},1\n" for label in labels)
    assert measure(text)[1][0] == labels


def test_rows_counted_from_zero_have_no_name(measure):
    assert measure('"a" "x" "y"\n0 "p" 1 2\n1 "q" 3 NA\n2 "r" 5 6\n')[0] == ["", "a", "x", "y"]
    with pytest.raises(InputError, match="2 names for 3 columns"):
        measure("x y\n7 1.5 2\n3 3.5 4\n9 5.5 6\n")


@pytest.mark.parametrize("labels", [[1850, 1860, 1900], [400 + k * k / 2 for k in range(12)]])
def test_unevenly_rising_labels_are_not_taken_for_data(measure, labels):
    rows = [labels, *np.random.default_rng(0).random((5, len(labels))).tolist()]
    lines = [",".join(map(str, row)) for row in rows]
    with pytest.raises(InputError, match="a header or data"):
        measure("\n".join(lines))
    assert measure("\n".join(f",{line}" for line in lines))[0][1:] == list(map(str, labels))


def test_quotations_between_tabs(measure):
    cells = ['"Heroes" live', 'say "hi" there', '"a" and "b"', '"c ""d""\te"']
    text = "item\tx\n" + "".join(f"{cell}\t1\n" for cell in cells)
    assert measure(text)[1][0] == [*cells[:3], 'c "d"\te']


def test_a_trailing_minus_is_named(measure):
    with pytest.raises(InputError, match=r"'2\.5-' .* is not a number"):
        measure("x,y\n1,1.5\n2,2.5-\n3,0.5-\n4,3.5-\n")
