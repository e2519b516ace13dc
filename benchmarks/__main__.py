"""Run the benchmarks. Each part prints Markdown tables."""

import argparse
import os
import re
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from pathlib import Path

from benchmarks.cases import fields

DOCS = Path(__file__).parents[1] / "docs"
# These report wall times, so each has the machine to itself.
TIMED = (
    *(f"timings.{field}" for field in fields("SPEED")),
    "forecast.speed",
    "speed",
)
# These run side by side, each on one core.
SHARED = (
    "accuracy",
    "communities",
    "validity",
    "dynamics",
    "periods",
    "prediction",
    *(f"forecast.{name}" for name in ("events", "horizon", "volume", "newcomers")),
    "published",
    "geometry",
    "walks",
    "curves",
    "regressions",
    "forecasts",
    "diffusions",
    "goodness",
    "laws",
    "pairs",
    "selective",
    "selective_rows",
    *(f"levels.{field}" for field in fields("LEVELS")),
)
PARTS = (*TIMED, *SHARED)


def run(part, seed):
    module, *field = part.split(".")
    import_module(f"benchmarks.{module}").run(seed, *field)


def write(part, tables):
    """Replace what stands between the part's two markers in the manual."""
    block = re.compile(rf"(<!-- python -m benchmarks {re.escape(part)} -->\n).*?(<!-- end -->)", re.DOTALL)
    for page in DOCS.rglob("*.md"):
        text, found = block.subn(lambda at: f"{at[1]}\n{tables.strip()}\n\n{at[2]}", page.read_text("utf-8"))
        if found:
            return page.write_text(text, "utf-8")
    raise SystemExit(f"No page has a place for the tables of {part}.")


def measure(part, seed):
    """The finished process that ran one part, and its minutes."""
    one_core = dict.fromkeys(("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "LOKY_MAX_CPU_COUNT"), "1")
    start = time.perf_counter()
    process = subprocess.run(
        [sys.executable, "-m", "benchmarks", part, "--seed", str(seed)],
        env=os.environ | (one_core if part in SHARED else {}) | {"PYTHONUTF8": "1"},
        stdout=subprocess.PIPE,
        encoding="utf-8",
    )
    return process, (time.perf_counter() - start) / 60


def run_apart(parts, seed, writing):
    """Run each part in a process of its own, and return those that failed."""
    failed = []
    for group, workers in ((TIMED, 1), (SHARED, os.cpu_count())):
        chosen = [part for part in group if part in parts]
        with ThreadPoolExecutor(workers) as pool:
            results = pool.map(lambda part: measure(part, seed), chosen)
            for part, (process, minutes) in zip(chosen, results, strict=True):
                print(f"\n## {part} ({minutes:.1f} minutes)\n{process.stdout}", flush=True)
                if process.returncode:
                    failed.append(part)
                elif writing:
                    write(part, process.stdout)
    return failed


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)}; all by default")
    parser.add_argument("--seed", type=int, default=1000, help="the first seed of the simulations")
    parser.add_argument("--write", action="store_true", help="put the tables into the pages under docs/")
    options = parser.parse_args()
    if unknown := set(options.parts) - {*PARTS, *(part.split(".")[0] for part in PARTS)}:
        parser.error(f"no such part: {', '.join(unknown)}")
    parts = [part for part in PARTS if not options.parts or {part, part.split(".")[0]} & set(options.parts)]
    if len(parts) == 1 and not options.write:
        run(parts[0], options.seed)
    elif failed := run_apart(parts, options.seed, options.write):
        raise SystemExit(f"These parts failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
