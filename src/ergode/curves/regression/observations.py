"""A regression's rows: stored while they are few, and beyond that summed as a first fit directs."""

from typing import Any, Self

import numpy as np

from ergode.core.errors import InputError
from ergode.core.options import spell_options
from ergode.core.runtime.threads import single_threaded_blas
from ergode.core.types import Floats
from ergode.curves.data.rows import MOST_ROWS, Rows, reduce_rows, single_rows
from ergode.curves.data.statistics import RowBatch, Statistics
from ergode.curves.engine import FEWEST_ROWS
from ergode.curves.regression.anova.fit import Plan, make_plan
from ergode.curves.regression.families import Request, Support

_REMEDY = "they show neither its family nor its noise; shuffle the rows, or give them all to one call of fit"


class Observations(Statistics):
    """Pooled rows are sufficient for one number under any family. Other inputs need a plan to be summed."""

    def __init__(self, levels: tuple[int, ...], request: Request, seed: int) -> None:
        super().__init__(len(levels))
        self.levels, self.request, self.seed = levels, request, seed
        self.support = Support()
        self.plan: Plan | None = None
        self.time: Floats | None = None
        self.timed, self._most = False, 0

    @property
    def single(self) -> bool:
        return self.levels == (0,) and self.time is None

    @property
    def held(self) -> bool:
        return self._n_waiting == self.n

    @property
    def held_rows(self) -> RowBatch:
        return self._joined()[0]

    def blank(self) -> Self:
        other = type(self)(self.levels, self.request, self.seed)
        other.plan = self.plan
        return other

    def add(self, table: RowBatch) -> None:
        if len(table.y):
            self._check_first_block(table.y)
            self._widen(Support.of(table.y[:, 0], table.weight))
            super().add(table)

    def add_all(self, table: RowBatch, time: Floats | None) -> None:
        """All the rows that there are, so that the plan may see them all, and in their order in `time`."""
        self.timed = time is not None
        if time is not None and self.levels == (0,):
            steps = np.diff(table.x[np.argsort(time), 0])
            time = None if (steps > 0).all() or (steps < 0).all() else time
        self.time, self._most = time, 0 if self.levels == (0,) and time is None else len(table.y)
        self.add(table)
        self._most = 0
        if self._n_waiting > self.block_rows:
            self.sealed()

    @property
    def block_rows(self) -> int:
        return max(super().block_rows, self._most)

    def merge(self, other: Statistics) -> None:
        assert isinstance(other, Observations)
        self.plan = self.plan or other.plan
        if other._waiting:
            self._check_first_block(other.held_rows.y)
        self._widen(other.support)
        super().merge(other)

    def sealed(self) -> Statistics:
        """A chunk of a cluster's data makes no plan of its own, since all chunks must share one."""
        return super().sealed() if self.plan or self.single or self._n_waiting > self.block_rows else self

    def plan_from(self, table: RowBatch) -> None:
        """Before chunks are summed elsewhere."""
        if not self.plan and not self.single and len(table.y) > MOST_ROWS:
            self.plan = self._plan(table, Support.of(table.y[:, 0], table.weight))

    def rows(self) -> tuple[Rows, Support]:
        """For one number."""
        if not self.held or self.n > MOST_ROWS:
            return self.total(0), self.support
        rows, support = self._distinct(self.held_rows, self.support)
        return reduce_rows([rows._replace(x=rows.x[:, 0])]), support

    def planned(self) -> Plan:
        """For other inputs."""
        if self.held:
            return self._plan(self.held_rows, self.support)
        assert self.plan
        total = self.total(0)
        if total is not self.plan.block and _sorted_by_response(self.sample, self.levels):
            raise InputError(f"The chunks are sorted by their response, so {_REMEDY}.")
        with single_threaded_blas():
            return self.plan.extended(total, self.seed)

    def _check_first_block(self, y: Floats) -> None:
        """Before the rows with this response are taken, in case they fill the block that sets the plan."""
        room = self.block_rows - self._n_waiting
        if self.plan or self.single or len(y) <= room:
            return
        low, high = y[:room].min(initial=self.support.low), y[:room].max(initial=self.support.high)
        if low == high:
            raise InputError(f"The response is the same in the first {self.block_rows:,} rows, so {_REMEDY}.")

    def _widen(self, support: Support) -> None:
        wider = self.support.joined(support)
        automatic = self.request.exposed and self.request.family == "auto"
        self.request.check("count" if automatic else self.request.family, wider)
        if self.plan and (family := self.plan.families[0]):
            low, middle, high = family.link.mean(np.array([-np.inf, 0, np.inf]))
            slack = 1e-9 * (middle - low)
            if wider.low < low - slack or wider.high > high + slack:
                raise InputError(
                    f"The first rows were fitted as {self.plan.name}, but later ones run from "
                    f"{wider.low:g} to {wider.high:g}; name a family, such as "
                    f"{spell_options(family='gaussian')}."
                )
        self.support = wider

    def _reduced(self, table: RowBatch, output: int) -> Any:
        if self.single:
            return super()._reduced(table, output)
        if not self.plan:
            self.plan = self._plan(table, self.support)
            return self.plan.block
        with single_threaded_blas():
            return self.plan.reduce(
                single_rows(table.x, table.y[:, 0], table.weight), self.levels, self._parts[0]
            )

    def _plan(self, table: RowBatch, support: Support) -> Plan:
        rows, support = self._distinct(table, support)
        with single_threaded_blas():
            return make_plan(rows, self.levels, self.time, self.request, support, self.seed)

    def _distinct(self, table: RowBatch, support: Support) -> tuple[Rows, Support]:
        """Rows at one point are merged where they are not measurements of their own.

        That is so if all such rows agree exactly, and so are copies, and in a table of two outcomes' counts.
        """
        x, y, weight = table.x, table.y[:, 0], table.weight
        rows = single_rows(x, y, weight)
        if len(y) > MOST_ROWS or self.time is not None or any(np.diff(np.sort(c)).all() for c in x.T[:2]):
            return rows, support
        order = np.lexsort(x.T)
        x, y, weight = x[order], y[order], weight[order]
        new = np.append(True, np.diff(x, axis=0).any(1))
        starts, counted = np.flatnonzero(new), support.two_valued and support.weighted
        counted = counted and self.request.evident(support) == "binomial"
        if new.all() or len(starts) < FEWEST_ROWS or not (counted or not np.diff(y)[~new[1:]].any()):
            return rows, support
        total = np.add.reduceat(weight, starts)
        if not counted:
            return single_rows(x[starts], y[starts], total), Support.of(y[starts], total)
        # Whole weights, one for each outcome at a point, count single trials. Others may have any unit.
        frequencies = (
            (weight == np.rint(weight)).all() and np.diff(y)[~new[1:]].all() and len(y) <= 2 * len(starts)
        )
        means = np.add.reduceat(weight * y, starts) / total
        return single_rows(x[starts], means, total), support._replace(weighted=not frequencies)


def _sorted_by_response(sample: RowBatch, levels: tuple[int, ...]) -> bool:
    """Each block is weighted by a fit of its own, which is sound only if y had no say in which rows it holds.

    A response may also be in order because it follows a number that is.
    """
    numbers = (column for column, count in zip(sample.x.T, levels, strict=True) if not count)
    return _is_sorted(sample.y[:, 0]) and not any(map(_is_sorted, numbers))


def _is_sorted(values: Floats) -> bool:
    """Whether they creep one way, but for the rare breaks between a sample's runs."""
    steps = np.diff(values)
    return bool(
        min(np.mean(steps > 0), np.mean(steps < 0)) < 0.01 and np.mean(steps**2) < 0.02 * values.var()
    )
