"""Sums and look-backs along many machines at once, whose rows come piece by piece."""

from itertools import chain
from typing import NamedTuple

import numpy as np

Memory = dict[str, dict[int, np.ndarray]]  # the last rows of each named series, for each machine


class RollingSum(NamedTuple):
    """Running sums over some new rows and the remembered rows before them."""

    totals: np.ndarray  # (..., 1 + all those rows), from 0
    ends: np.ndarray  # (new rows,): where in `totals` each of them has been added
    starts: np.ndarray  # (new rows,): where its machine's oldest row is about to be

    def mean(self, length: int, ago: int = 0) -> np.ndarray:
        """Of the `length` rows that end `ago` rows before each. Rows that it lacks count as 0."""
        last, first = (np.maximum(self.ends - back, self.starts) for back in (ago, ago + length))
        sums = self.totals.take(last, -1) - self.totals.take(first, -1)
        return sums.astype(np.float32) / np.float32(length)


class Batch:
    """Some rows that come machine by machine, oldest first. Each series goes by a name.

    >>> memory = {}
    >>> Batch(np.array([7, 7, 9]), memory).sums("heat", np.array([2, 4, 6]), reach=2).mean(2)
    array([1., 3., 3.], dtype=float32)
    >>> Batch(np.array([7, 9]), memory).sums("heat", np.array([8, 8]), reach=2).mean(2)
    array([6., 7.], dtype=float32)
    """

    def __init__(self, machines: np.ndarray, memory: Memory | None = None) -> None:
        self._memory = {} if memory is None else memory
        self.firsts = np.flatnonzero(np.append(True, machines[1:] != machines[:-1]))
        self._lengths = np.diff(self.firsts, append=len(machines))
        self._machines = machines[self.firsts].tolist()

    def with_past(self, name: str, rows: np.ndarray, reach: int) -> tuple[np.ndarray, ...]:
        """The rows, each machine's after up to `reach` earlier ones.

        Also where each new row lies among those, and where its machine starts.
        """
        kept = self._memory.setdefault(name, {})
        pasts = [kept.get(machine, rows[..., :0]) for machine in self._machines]
        pairs = zip(pasts, np.split(rows, self.firsts[1:], -1), strict=True)
        joined = np.concatenate(list(chain.from_iterable(pairs)), -1)
        known = np.array([past.shape[-1] for past in pasts])
        ends = np.cumsum(known + self._lengths)
        starts = ends - known - self._lengths
        for machine, start, end in zip(self._machines, starts.tolist(), ends.tolist(), strict=True):
            kept[machine] = joined[..., max(start, end - reach) : end].copy()
        places = np.arange(rows.shape[-1]) + known.cumsum().repeat(self._lengths)
        return joined, places, starts.repeat(self._lengths)

    def sums(self, name: str, rows: np.ndarray, reach: int) -> RollingSum:
        joined, places, starts = self.with_past(name, rows, reach)
        totals = np.zeros((*joined.shape[:-1], joined.shape[-1] + 1))
        np.cumsum(joined, -1, np.float64, out=totals[..., 1:])
        return RollingSum(totals, places + 1, starts)

    def before(self, name: str, rows: np.ndarray, default: float = np.nan) -> np.ndarray:
        """The row before each."""
        earlier = np.roll(rows, 1, -1)
        earlier[..., self.firsts] = self.last(name, rows, default)
        self.keep(name, rows)
        return earlier

    def filled(self, name: str, rows: np.ndarray) -> np.ndarray:
        """With each NaN replaced by its machine's last number."""
        rows, is_known = rows.copy(), ~np.isnan(rows)
        at = (..., self.firsts)
        rows[at] = np.where(is_known[at], rows[at], self.last(name, rows, np.nan))
        is_known[at] = True
        sources = np.maximum.accumulate(is_known * np.arange(rows.shape[-1]), -1)
        return self.keep(name, np.take_along_axis(rows, sources, -1))

    def total(self, name: str, rows: np.ndarray) -> np.ndarray:
        """The sum of each machine's rows so far."""
        totals = np.cumsum(rows, -1, np.float64)
        of_others = totals[..., self.firsts] - rows[..., self.firsts]
        offsets = self.last(name, totals, 0) - of_others
        return self.keep(name, totals + offsets.repeat(self._lengths, -1))

    def last(self, name: str, like: np.ndarray, default: float) -> np.ndarray:
        """(..., machines): what `keep` was last given."""
        kept, none = self._memory.get(name, {}), np.full(like.shape[:-1], default, like.dtype)
        return np.moveaxis(np.array([kept.get(machine, none) for machine in self._machines]), 0, -1)

    def keep(self, name: str, rows: np.ndarray) -> np.ndarray:
        lasts = np.moveaxis(rows[..., self.firsts + self._lengths - 1], -1, 0)
        self._memory.setdefault(name, {}).update(zip(self._machines, lasts, strict=True))
        return rows
