"""How the reader's memory and time grow with the file, and how soon it refuses one that is too large."""

import gzip
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZIP_DEFLATED, ZipFile

import duckdb
import numpy as np

from benchmarks.cases.files import SPEED
from benchmarks.common import row, table

# Each file is read in a process of its own, whose peak memory Linux reports.
CHILD = """
import re, sys, time
import charset_normalizer
from ergode.core.errors import InputError
from ergode.io.data import open_data
if edges := "edges" in sys.argv[1].rpartition("/")[2]:
    from ergode.io import read_edges
    from ergode.networks import GrowingGraph
    GrowingGraph.from_edges([0], [1], [2])
start, outcome = time.process_time(), "read"
try:
    if edges:
        read_edges(sys.argv[1])
    else:
        with open_data(sys.argv[1]) as table:
            table.matrix(range(len(table.names)))
except InputError:
    outcome = "refused"
peak = re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]
print(outcome, time.process_time() - start, peak)
"""


def measure(path):
    printed = subprocess.run([sys.executable, "-c", CHILD, path], capture_output=True, text=True, check=True)
    outcome, seconds, kilobytes = printed.stdout.split()
    return outcome, float(seconds), float(kilobytes) / 1000


def too_large(folder):
    with (plain := folder / "plain.csv").open("wb") as file:
        file.truncate(10**10)
    yield "10 GB of text", plain
    with ZipFile(book := folder / "book.xlsx", "w", ZIP_DEFLATED, compresslevel=1) as archive:
        for i in range(25):
            archive.writestr(f"xl/worksheets/sheet{i}.xml", bytes(10**8))
    yield "xlsx that unpacks to 2.5 GB", book
    (packed := folder / "packed.gz").write_bytes(gzip.compress(bytes(10**8)) * 100)
    yield "gzip that unpacks to 10 GB", packed


def write_edges(path, n_edges, text, seed):
    """Random edges among a tenth as many nodes, with random times."""
    source, target, time = np.random.default_rng(seed).integers(
        [[n_edges // 10]] * 2 + [[10**8]], size=(3, n_edges)
    )
    fields = "'user' || source AS source, 'user' || target AS target, make_timestamp(1000000 * time) AS time"
    with duckdb.connect() as database:
        database.execute("SET enable_progress_bar = false")
        database.register("edges", {"source": source, "target": target, "time": time})
        database.table("edges").project(fields if text else "*").write_csv(str(path))
    return path


def run(seed):
    with TemporaryDirectory() as scratch:
        table("Growth", "table", "size", "file", "peak memory", "times the time")
        for case in SPEED[:3]:
            first = None
            for size in case.sizes:
                path = case.prepare(size, seed, Path(scratch))
                _, seconds, megabytes = measure(path)
                first = first or seconds
                file, name = f"{path.stat().st_size / 1e6:.1f} MB", case.name.removeprefix("open_data, ")
                row(name, f"{size:,} {case.unit}", file, f"{megabytes:.0f} MB", f"{seconds / first:.1f}")
        table("Edges", "ids and times", "edges", "file", "CPU time", "peak memory")
        for kind, text in (("integers", False), ("text and ISO 8601", True)):
            for size in (10**6, 10**7):
                _, seconds, megabytes = measure(
                    path := write_edges(Path(scratch, "edges.csv"), size, text, seed)
                )
                row(
                    kind,
                    f"{size:,}",
                    f"{path.stat().st_size / 1e6:.0f} MB",
                    f"{seconds:.2f} s",
                    f"{megabytes:.0f} MB",
                )
        table("Refusals", "file", "outcome", "CPU time", "peak memory")
        for name, path in too_large(Path(scratch)):
            outcome, seconds, megabytes = measure(path)
            row(name, outcome, f"{seconds:.2f} s", f"{megabytes:.0f} MB")
