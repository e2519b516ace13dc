"""Adjacency matrices, in Matrix Market or as a table. Each row is a node, and each entry but 0 a record."""

from io import BytesIO
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array, tril

from ergode.core.errors import InputError
from ergode.io.tables.table import Table
from ergode.networks.graph.records import NodeList, Records
from ergode.networks.graph.roles import SOURCE, TARGET

# A header of a few bytes may announce any number of nodes.
MOST_NODES = 10**8


def check_nodes(count: int, name: str) -> None:
    if count > MOST_NODES:
        raise InputError(f"{name} declares {count:,} nodes, and the limit is {MOST_NODES:,}; mend it.")


def read_matrix_market(text: str, name: str, bipartite: bool | None) -> Records:
    """Ids count from 1, as the file's rows do."""
    from scipy.io import mminfo, mmread

    data = f"{text.strip()}\n".encode()
    try:
        n_rows, n_columns, n_entries, *_ = mminfo(BytesIO(data))
        if n_entries > len(text):
            raise ValueError("it has fewer entries than it declares")
        check_nodes(max(n_rows, n_columns), name)
        matrix = coo_array(mmread(BytesIO(data)))
    except InputError:
        raise
    except (ValueError, OverflowError) as error:
        raise InputError(
            f"{name} is not valid Matrix Market ({error!s:.160}); mend it or copy it again."
        ) from None
    return _records(matrix, _numbers(n_rows), _numbers(n_columns), name, bipartite)


def table_matrix(table: Table, bipartite: bool | None) -> Records | None:
    """The records of a square table of numbers, if labels, symmetry or its 0s and 1s show a matrix."""
    size, width = table.n_rows, len(table.names)
    if size < 3 or width - size not in (0, 1):
        return None
    columns = list(range(width - size, width))
    if any(table.kind(j) in ("text", "date") for j in columns):
        return None
    names, labelled = [table.names[j] for j in columns], False
    ids = np.array(names, object) if all(names) and len(set(names)) == size else _numbers(size)
    if width > size:
        texts, codes = table.texts(0)
        rows = [texts[code] for code in codes]
        if labelled := sorted(rows) == sorted(names) and len(texts) == size:
            place = dict(zip(names, columns, strict=True))
            ids, columns = np.array(rows, object), [place[row] for row in rows]
        elif table.names[0] or not any(names) or len(texts) < size:
            return None
    if not labelled and (size < 4 or table.named(SOURCE | TARGET)):
        return None
    values = np.nan_to_num(table.matrix(columns))
    if not labelled and not (np.array_equal(values, values.T) or np.isin(values, (0, 1)).all()):
        return None
    return _records(coo_array(values), ids, ids, table.name, bipartite)


def _numbers(count: int) -> NDArray[Any]:
    return np.fromiter(map(str, range(1, count + 1)), object, count)


def _records(
    matrix: coo_array, rows: NDArray[Any], columns: NDArray[Any], name: str, bipartite: bool | None
) -> Records:
    """A symmetric matrix is undirected, and has each record once. One that is not square has two sides."""
    matrix.eliminate_zeros()
    ids, offset, directed = max(rows, columns, key=len), 0, None
    if bipartite or (bipartite is None and len(rows) != len(columns)):
        ids, offset = np.concatenate(["left:" + rows, "right:" + columns]), len(rows)
    elif len(rows) == len(columns) and not (matrix.tocsr() != matrix.T.tocsr()).nnz:
        matrix, directed = tril(matrix), False
    values = np.abs(matrix.data) if matrix.dtype.kind == "c" else matrix.data.astype(np.float64)
    weight = None if np.all(values == 1) else values
    source, target = matrix.row.astype(np.int32), matrix.col.astype(np.int32) + offset
    return Records(
        ids, source, target, None, NodeList(name, ids), ("weights",) * (weight is not None), weight, directed
    )
