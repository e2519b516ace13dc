"""A sampler's draws from tables, Stan's CSV, .npy and netCDF files, as chains of named quantities."""

import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ergode.chains.diagnostics.draws import Draws, matching
from ergode.chains.diagnostics.layout import as_run
from ergode.chains.diagnostics.pivot import Labels
from ergode.chains.diagnostics.series import FEWEST_DRAWS, as_draws, check_size
from ergode.chains.diagnostics.tables import Known, role_by_name, table_draws
from ergode.core.columns.lookup import Column, find_column, plain
from ergode.core.errors import InputError
from ergode.core.options import spell_options
from ergode.core.summary import counted, listing
from ergode.core.types import Floats
from ergode.io import stan
from ergode.io.data import Reading, open_data
from ergode.io.tables.files import FilePath, file_name, read_bytes
from ergode.io.tables.table import Table


def read_draws(
    paths: Sequence[FilePath],
    column: Sequence[Column] = (),
    *,
    chain: Column | None = None,
    chains_in: str | None = None,
    walkers: int | None = None,
    burn_in: int = 0,
    reading: Reading | None = None,
) -> Draws:
    """Read files of the same quantities. Each holds one or more chains.

    Parameters
    ----------
    column : names, or positions from 1
        The quantities to keep; by default, every column of numbers that is not bookkeeping.
    chain : name or position
        The column that says which chain a row is from; by default, one that is named so.
    chains_in : {"columns", "rows"}
        Read a file as one quantity, with a chain in each column or row.
    walkers : int
        How many chains take turns in the rows; by default, as many as a lone chain's draws show.
    burn_in : int
        Draws to drop from each chain, after those that the file marks as warm-up.
    """
    parts, axis = [], {None: None, "columns": 0, "rows": 1}[chains_in]
    for path in paths:
        if re.search(r"\.np[yz](\.gz)?$", Path(path).name, re.IGNORECASE):
            part = _read_array(path, column, chain, axis)
        elif re.search(r"\.(nc4?|netcdf)(\.gz)?$", Path(path).name, re.IGNORECASE):
            part = _read_netcdf(path, column, chain is None and axis is None)
        else:
            with open_data(path, reading, [*column, chain]) as table:
                part = _read_table(table, column, chain, axis)
        part.unflatten(walkers)
        parts.append(part)
        check_size(sum(len(x) for part in parts for chains in part.columns.values() for x in chains))
        if odd := set(part.columns) ^ set(parts[0].columns):
            raise InputError(
                f"Only one of {parts[0].name} and {part.name} has draws of {listing(sorted(odd), 3)}; "
                f"give files of one model, or choose what they share with {spell_options('column')}."
            )
    draws = Draws.joined(parts, burn_in)
    if (least := min(map(len, draws.columns[draws.names[0]]))) < FEWEST_DRAWS:
        fix = f"run longer, or give {spell_options(chains_in='rows')} if each row is a chain"
        fix = f"lower {spell_options('burn_in' if burn_in else 'walkers')}" if burn_in or walkers else fix
        raise InputError(
            f"A chain of {draws.name} has {counted(least, 'draw')} and {FEWEST_DRAWS} are needed; {fix}."
        )
    return draws


@contextmanager
def _naming(name: str) -> Iterator[None]:
    """Let the library's refusals name the file."""
    try:
        yield
    except InputError as error:
        raise InputError(f"In {name}: {error}") from None


def _read_netcdf(path: FilePath, columns: Sequence[Column], unarranged: bool) -> Draws:
    name, file = file_name(path), Path(path).expanduser()
    if not unarranged:
        options = f"{spell_options('chain')} and {spell_options('chains_in')}"
        raise InputError(f"{name} names its own chains; leave out {options}.")
    source = file if file.is_file() and file.suffix.lower() != ".gz" else BytesIO(read_bytes(path))
    try:
        import h5netcdf  # noqa: F401
        import xarray

        with xarray.open_datatree(source, engine="h5netcdf", decode_times=False) as tree, _naming(name):
            draws = as_run(tree)
    except InputError:
        raise
    except ImportError:
        raise InputError(f"Reading {name} needs an extra; run: pip install 'ergode[netcdf]'") from None
    except (OSError, ValueError, KeyError, RuntimeError):
        raise InputError(f"{name} is not a complete netCDF-4 file; save it with ArviZ's to_netcdf.") from None
    return replace(draws, name=name).only(columns)


def _load_array(path: FilePath, name: str) -> NDArray[Any]:
    """Nothing is unpickled, and a plain file is mapped, so that one past the limit is refused unread."""
    file = Path(path).expanduser()
    mapped = file.is_file() and file.suffix.lower() == ".npy"
    source = file if mapped else BytesIO(read_bytes(path))
    try:
        array = np.load(source, "r" if mapped else None, allow_pickle=False)
    except (OSError, ValueError, OverflowError, SyntaxError, EOFError):
        raise InputError(
            f"{name} is not a complete .npy file, or holds Python objects, which are not safe to load; "
            "save one array of floats with numpy.save."
        ) from None
    if not isinstance(array, np.ndarray):
        raise InputError(f"{name} is an archive of arrays; save the draws alone with numpy.save.")
    check_size(array.size)
    return np.array(array)


def _read_array(path: FilePath, columns: Sequence[Column], chain: Column | None, axis: int | None) -> Draws:
    name = file_name(path)
    choice = f"{spell_options(chains_in='rows')} or {spell_options(chains_in='columns')}"
    if chain is not None:
        raise InputError(f"{name} is an array and has no column for {spell_options('chain')}; say {choice}.")
    array = _load_array(path, name)
    if array.dtype.names:
        raise InputError(f"{name} holds records; save a plain array of floats, or write a CSV.")
    if not 1 <= array.ndim <= 3 or (array.ndim == 2 and axis is None and 1 < len(array) == array.shape[1]):
        raise InputError(
            f"{name} has shape {array.shape}; save (draws,), (draws, quantities) or (chains, draws, "
            f"quantities), or say {choice}."
        )
    with _naming(name):
        draws = as_run(array, axis, n_walkers=1)
    if array.ndim > 1:
        count, chains = len(draws.columns), draws.columns[draws.names[0]]
        draws.notes.append(
            f"The array of shape {array.shape} was read as {counted(len(chains), 'chain')} of "
            f"{len(chains[0]):,} draws of {count:,} quantit{'ies' if count > 1 else 'y'}; "
            f"{spell_options('chains_in')} changes that."
        )
    return replace(draws, name=name).only(columns)


def _read_table(table: Table, columns: Sequence[Column], chain: Column | None, axis: int | None) -> Draws:
    stan.require_chain(table)
    table.require_rows()
    check_size(table.n_rows * (len(columns) or len(table.names)))
    names = _distinct(table.names)
    asked = [_header_name(table, names, column) for column in columns]
    quantities = {name for column in asked for name in matching(names, column)}
    cells = _cells(table, names, quantities)
    if all(isinstance(values, Labels) for values in cells.values()):
        raise InputError(f"{table.name} has no column of numbers ({table.preview()}); check the file.")
    if axis == 1:
        chosen = quantities or cells
        rows = np.column_stack(
            [x for name, x in cells.items() if name in chosen and not isinstance(x, Labels)]
        )
        return _one_quantity(table, [x for x in rows if not np.isnan(x).all()], [], "row")
    if stan.is_from_stan(table):
        quantities |= {name for name in names if not name.endswith("__")}
        cells = cells if stan.is_finished(table) else _whole_rows(cells)
    owner = None if chain is None else names[find_column(table, chain, "chain")]
    known = Known(owner, quantities, stan.count_warmup(table))
    with _naming(table.name):
        draws = table_draws(cells, known)
    if not draws.columns:
        raise InputError(
            f"{table.name} has only counters and labels ({table.preview()}); name the draws with "
            f"{spell_options('column')}."
        )
    draws = replace(draws, name=table.name).only(asked)
    numbered = all(re.fullmatch(r"(chain|walker)\d+", plain(name)) for name in draws.columns)
    if axis == 0 or (numbered and len(draws.columns) > 1):
        return _one_quantity(table, [x for xs in draws.columns.values() for x in xs], draws.notes, "column")
    draws.notes[:0] = table.notes
    return draws


def _distinct(header: Sequence[str]) -> list[str]:
    names: dict[str, None] = {}
    for i, name in enumerate(header, 1):
        own = name or f"x{i}"
        names[f"{own} ({i})" if own in names else own] = None
    return list(names)


def _header_name(table: Table, names: Sequence[str], column: Column) -> str:
    """A position as its column's name. A name may be of a long table's variable, and is found later."""
    return names[find_column(table, column, "column")] if str(column).strip().isdecimal() else str(column)


def _cells(table: Table, names: Sequence[str], asked: Collection[str]) -> dict[str, Floats | Labels]:
    """The columns but a row counter. A typo stops the reading unless only other columns were `asked` for."""
    cells: dict[str, Floats | Labels] = {}
    for i, name in enumerate(names):
        if name not in asked and table.is_row_counter(i):
            continue
        if (kind := table.kind(i)) in ("text", "date"):
            cells[name] = Labels(*table.texts(i))
        elif kind == "number" or table.names[i]:
            try:
                cells[name] = table.matrix([i])[:, 0]
            except InputError:
                if not asked or name in asked or role_by_name(name):
                    raise
    return cells


def _whole_rows(cells: dict[str, Floats | Labels]) -> dict[str, Floats | Labels]:
    """Without a last row that the sampler is still writing, or was stopped in."""
    numbers = {name: x for name, x in cells.items() if not isinstance(x, Labels)}
    gaps = np.isnan([*numbers.values()][-1])
    return {name: x[:-1] for name, x in numbers.items()} if gaps[-1] and not gaps[:-1].any() else cells


def _one_quantity(table: Table, runs: Sequence[Floats], notes: Sequence[str], side: str) -> Draws:
    """Chains of any lengths, each of which ends where its cells do."""
    trimmed = (x[: len(x) - np.argmax(~np.isnan(x[::-1]))] for x in runs if not np.isnan(x).all())
    chains = [as_draws(x, f"Chain {c} of {table.name}") for c, x in enumerate(trimmed)]
    return Draws({"x": chains}, [*table.notes, *notes, f"Each {side} was read as a chain."], name=table.name)
