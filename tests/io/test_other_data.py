import re
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

from ergode.core.errors import InputError
from ergode.io import Track, read_purchases, read_track

ROOT = Path(__file__).parents[2]
GEESE = ROOT.parent / "shared/data/networks/geese_barnacle/MigrationBarnacleGeese_Greenland_2014ori.csv.gz"
MOVEBANK = """\
event-id,visible,timestamp,location-long,location-lat,algorithm-marked-outlier,manually-marked-valid,\
tag-local-identifier,individual-local-identifier,study-local-timestamp
1,true,2020-05-02 10:00:00.000,8.5,47.5,,,"9","Åsa",2020-05-02 12:00:00.000
2,true,2020-05-01 10:00:00.000,-8.25,47.25,,,"9","Åsa",
3,false,2020-05-03 10:00:00.000,80,4,true,,"9","Åsa",
4,true,2020-05-04 10:00:00.000,80,4,TRUE,,"9","Åsa",
5,true,2020-05-05 10:00:00.000,9,48,true,true,"9","Åsa",
6,true,2020-05-06 10:00:00.000,,,,,"9","Åsa",
7,true,2020-05-02 10:00:00.000,8.5,47.5,,,"9","Åsa",
8,true,2020-05-01 10:00:00.000,1,2,,,"8","007",
9,true,2020-04-01 10:00:00.000,1,2,,,"8",,
"""


@pytest.fixture
def save(tmp_path):
    def save(text):
        path = tmp_path / "table.csv"
        path.write_text(text, encoding="utf-8")
        return path

    return save


@pytest.mark.parametrize(
    "spell",
    [
        str,
        lambda text: re.sub(r"(?<=\d)\.", ",", text.replace(",", ";")),
        lambda text: re.sub(r"(?<=[a-z])-", "_", text),
        lambda text: "\n".join([text.splitlines()[0], *text.splitlines()[:0:-1]]),
    ],
)
def test_a_movebank_file_gives_one_animals_good_fixes(save, spell):
    track = read_track(save(spell(MOVEBANK)), "åsa")
    assert track.animal == "Åsa"
    assert track.time.astype("M8[h]").astype(str).tolist() == [f"2020-05-0{day}T10" for day in (1, 2, 5)]
    assert (track.latitude.tolist(), track.longitude.tolist()) == ([47.25, 47.5, 48], [-8.25, 8.5, 9])
    reasons = "no animal", "other animals", "invisible", "outlier", "no position", "duplicate"
    assert track.left_out == dict.fromkeys(reasons, 1)
    assert track.graph(100).n_edges == 1


@pytest.mark.parametrize("animal", [None, 7])
def test_the_animals_are_listed(save, animal):
    with pytest.raises(InputError, match=r"'007' \(1 rows\), 'Åsa' \(7 rows\)"):
        read_track(save(MOVEBANK), animal)


def test_plain_tables(save, tmp_path):
    assert read_track(save("Lon,Lat,Time\n1,2,9\n3,4,8\nNA,NA,7\n")).latitude.tolist() == [4, 2]
    assert read_track(save("9 1 2\n8 3 4\n"), time=1, latitude=3, longitude=2).latitude.tolist() == [4, 2]
    assert len(read_track(save("id,time,lat,lon\n1,1,0,0\n2,2,0,1\n3,3,0,2\n")).time) == 3
    frame = pl.DataFrame({"id": [1, 1, 2, 2], "t": [1, 2, 1, 2], "lat": [1, 2, 3, None], "lon": [0.5] * 4})
    frame.with_columns(visible=True).write_parquet(tmp_path / "track.parquet")
    assert read_track(tmp_path / "track.parquet", 2).latitude.tolist() == [3]


def test_animals_under_an_unknown_name_are_not_merged(save):
    path = save("goose,time,lat,lon\nann,1,0,0\nann,2,0,1\nbo,1,5,5\nbo,2,5,6\n")
    with pytest.raises(InputError, match="animal_column='goose'"):
        read_track(path)
    assert read_track(path, "bo", animal_column="goose").latitude.tolist() == [5, 5]
    assert len(read_track(path, animal_column=False).time) == 4


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("time,x,y\n1,2,3\n", "which column is the latitude"),
        ("date,time,lat,lon\n2020-01-01,10:00,2,3\n", "time in column 'date' and column 'time'"),
        ("time,lat,lon\n1,54N,3\n", "'54N'"),
        ("time,lat,lon\n1,2,3\n,4,5\n", "'time' is empty in row 2"),
        ("time,lat,lon\n1,,\n", "no position: 1"),
        ("time,lat,lon\n", "no fixes"),
        ("time,lat,lon,visible\n1,2,3,maybe\n", "neither true nor false"),
    ],
)
def test_faulty_tracks_are_named(save, text, message):
    with pytest.raises(InputError, match=message):
        read_track(save(text))


def test_purchases_keep_their_ids_and_first_times(save):
    text = "InvoiceNo;StockCode;Product;InvoiceDate;Customer ID\n1;007;x;14.01.2024;b\n2;7;y;13.01.2024;b\n"
    purchases = read_purchases(save(text + "3;007;x;02.01.2024;b\n4;7;y;03.01.2024;a\n"))
    assert purchases.customers[purchases.customer].tolist() == ["a", "b", "b"]
    assert purchases.products[purchases.product].tolist() == ["7", "007", "7"]
    assert purchases.time.astype("M8[D]").astype(str).tolist() == ["2024-01-03", "2024-01-02", "2024-01-13"]
    assert purchases.n_repeats == 1
    with pytest.raises(InputError, match="which column is the customer"):
        read_purchases(save("who,what,when\na,b,1\n"))
    assert len(read_purchases(save("who,what,when\na,b,1\n"), "who", "what", "when").time) == 1
    with pytest.raises(InputError, match="no value in column 'user'"):
        read_purchases(save("user,item,time\na,b,1\n,c,2\n"))


@pytest.mark.skipif(not GEESE.exists(), reason="the geese are not part of the project")
def test_the_geese_are_read_as_pandas_reads_them():
    frame = pd.read_csv(GEESE, parse_dates=["timestamp"])
    frame = frame[frame["individual-local-identifier"] == 65698].sort_values("timestamp")
    track = read_track(GEESE, 65698)
    assert np.array_equal(track.time, frame["timestamp"])
    assert np.allclose(track.longitude, frame["location-long"], rtol=0, atol=1e-12)


@pytest.mark.parametrize("parse", [pd.read_csv, pl.read_csv])
def test_a_data_frame_gives_the_track_of_its_file(save, parse):
    expected = read_track(path := save(MOVEBANK), "Åsa")
    track = Track.from_frame(parse(path), "Åsa")
    assert (track.animal, track.left_out) == (expected.animal, expected.left_out)
    assert np.array_equal(track.time, expected.time) and np.array_equal(track.latitude, expected.latitude)


def test_a_guessed_encoding_is_shown_with_a_word(tmp_path):
    (path := tmp_path / "shop.csv").write_bytes("user,item,time\nŁukasz,tea,1\n".encode("cp1250"))
    with pytest.warns(UserWarning, match="cp1252, which gives '£ukasz'.*encoding="):
        read_purchases(path)
    assert read_purchases(path, encoding="cp1250").customers.tolist() == ["Łukasz"]
