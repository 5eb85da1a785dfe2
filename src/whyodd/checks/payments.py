"""The same amount paid to the same vendor again within weeks, under any number or variant name.

Rent and tariffs recur by right. So the table says how often each kind of amount does: round or odd,
small or large, on the same day or weeks later. Only a kind that seldom recurs is a finding.
"""

import re
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import polars as pl

from whyodd.actors.roles import find_actors, find_amount, find_documents
from whyodd.checks.check import Check, Evidence, Expectation, Priority, broken_rule
from whyodd.checks.training import Training
from whyodd.columns import Cells, Schema
from whyodd.columns.calendars import DAY
from whyodd.columns.hashing import look_up, mixed, text_keys
from whyodd.columns.keys import folded
from whyodd.context.clock import Clock
from whyodd.context.quantiles import ReferenceQuantiles
from whyodd.context.spans import duration
from whyodd.thresholds import COMMON_ROWS, SELDOM
from whyodd.totals import Total
from whyodd.totals.repeats import are_repeats

SIZES = 0.5, 0.8, 0.95  # the quantiles at which the kinds of size start. Smaller ones are left out
WAITS = 0, 25, 45  # the days at which the kinds of wait end: the same day, weeks, about a month
KINDS = len(SIZES), 2, len(WAITS)  # by size, by whether it is round, and by wait
PRIOR_ROWS = 20  # a vendor's habit counts by half once it has so many other rows
BUDGET = SELDOM / 8  # the share of a table's rows that this may flag
_PAYEE = re.compile("vendor|supplier|merch|payee|beneficiary|creditor", re.IGNORECASE)
_LEGAL_FORM = (
    r"\b(?:the|and|ltd|limited|plc|llp|llc|inc|incorporated|corp|corporation|co|company|gmbh|ag|"
    r"bv|nv|sa|sarl|srl|pty|oy|ab)\b"
)


class Pairs(NamedTuple):
    """Amounts that a vendor got just twice. Each array has one entry for each later row."""

    rows: np.ndarray  # ascending
    earlier: np.ndarray
    waits: np.ndarray  # seconds
    kinds: np.ndarray  # positions in a flat array of shape `KINDS`
    of_vendor: np.ndarray  # (2, pairs): its other rows whose amount recurs, and all its other rows
    copies: np.ndarray  # the rows of any vendor that have its amount
    amounts: np.ndarray  # (sizes, 2): how many amounts the table has of each kind
    coincidences: np.ndarray  # flat `KINDS`: the pairs that chance alone would make


@dataclass(frozen=True)
class PaidTwice(Total[Pairs]):
    """Its parts are lists of frames, with a row for each amount that is large enough."""

    vendor: int
    amount: int
    clock: Clock
    sizes: tuple[float, ...]

    @property
    def reads(self) -> list[int]:
        return [self.amount, *self.clock.columns]

    def of(self, cells: Cells) -> list[pl.DataFrame]:
        amounts, times = cells.readings(self.amount), self.clock.times(cells)
        rows = np.flatnonzero(
            (amounts >= self.sizes[0]) & np.isfinite(times) & cells.has(self.vendor)
        )
        vendors = (
            _vendor_keys(cells.typed(self.vendor).gather(rows))
            if len(rows)
            else np.zeros(0, np.uint64)
        )
        columns = {
            "vendor": (vendors >> np.uint64(32)).astype(np.uint32),
            "cents": np.rint(100 * amounts[rows].clip(max=1e16)).astype(np.int64),
            "time": times[rows],
            "row": cells.context.rows[rows],
        }
        return [pl.DataFrame(columns).filter(vendors != 0)]

    def result(self, merged: list[pl.DataFrame]) -> Pairs:
        frame = pl.concat(merged)
        vendors, cents = frame["vendor"].to_numpy(), frame["cents"].to_numpy()
        sizes = np.searchsorted(100 * np.array(self.sizes[1:]), cents + 0.5).astype(np.int8)
        kinds = 2 * sizes + (cents % 100 == 0)
        keys = pl.Series(
            mixed(vendors.astype(np.uint64) << np.uint64(32) ^ mixed(cents.view(np.uint64)))
        )
        is_recurring = keys.is_duplicated().to_numpy()
        recurring = (
            frame.with_columns(key=keys, kind=kinds).filter(is_recurring).sort("time", "row")
        )
        groups = recurring.group_by("key").agg(
            pl.len(),
            pl.first("vendor", "kind", "cents"),
            earlier=pl.first("row"),
            later=pl.last("row"),
            wait=pl.last("time") - pl.first("time"),
        )
        by_vendor = pl.DataFrame({"vendor": vendors, "recurs": is_recurring}).group_by("vendor")
        habits = by_vendor.agg(pl.sum("recurs"), amounts=pl.len())
        pairs = groups.filter(pl.col("len") == 2, pl.col("wait") < (WAITS[-1] + 1) * DAY)
        pairs = pairs.join(habits, "vendor").sort("later")
        waits, alike = pairs["wait"].to_numpy(), np.sort(cents)
        first, last = (np.searchsorted(alike, pairs["cents"], side) for side in ("left", "right"))
        return Pairs(
            pairs["later"].to_numpy(),
            pairs["earlier"].to_numpy(),
            waits,
            len(WAITS) * pairs["kind"].to_numpy() + np.searchsorted(WAITS, waits // DAY),
            pairs.select("recurs", "amounts").to_numpy().T.astype(float) - 2,
            last - first,
            np.bincount(kinds, minlength=2 * len(SIZES)).reshape(-1, 2),
            _coincidences(frame.with_columns(kind=kinds).filter(~is_recurring), habits["amounts"]),
        )

    def recent(self, merged: list[pl.DataFrame], rows: int) -> list[pl.DataFrame]:
        return [pl.concat(merged).tail(rows).rechunk()]


@dataclass(frozen=True, eq=False)
class Payments(Check):
    priority = Priority.ROW

    total: PaidTwice
    rates: np.ndarray  # flat `KINDS`: the share of such amounts that recur so; 1 if too many do

    @classmethod
    def fit(cls, training: Training) -> Self | None:
        cells, clock = training.sample, training.clock
        if clock is None or (amount := find_amount(cells)) is None:
            return None
        documents = find_documents(cells, clock, training.key_columns)
        others = [place for place in training.key_columns if place not in documents]
        amounts = cells.readings(amount)
        amounts = amounts[amounts > 0]
        vendors = find_actors(cells, others, training.actor)
        vendors.sort(key=lambda place: not _PAYEE.search(cells.columns[place].name))
        if not vendors or len(amounts) < 40 * COMMON_ROWS:
            return None
        sizes = tuple(float(f"{size:.2g}") for size in np.quantile(amounts, SIZES))
        total = PaidTwice(vendors[0], amount, clock, sizes)
        [pairs] = training.totals([total])
        return cls(total, _rates(pairs, training.profile.rows))

    def totals(self, schema: Schema) -> list[PaidTwice]:
        return [self.total]

    def assess(self, cells: Cells) -> Evidence:
        nats = np.zeros((self.total.amount + 1, len(cells)), np.float32)
        if pairs := self.total.known_to(cells):
            worth = np.append(_nats(pairs, self.rates), 0)
            nats[-1] = worth[look_up(pairs.rows, cells.context.rows)] * ~are_repeats(cells)
        return broken_rule(nats)

    def expect(
        self, cells: Cells, places: np.ndarray, usual: ReferenceQuantiles
    ) -> list[Expectation | None]:
        pairs, rows = self.total.known_to(cells), places[:, 1]
        assert pairs
        vendor, amount = (cells.columns[place] for place in (self.total.vendor, self.total.amount))
        vendors, amounts = (
            column.show(cells.text[column.name][rows]) for column in (vendor, amount)
        )
        found: list[Expectation | None] = []
        for pair, who, size in zip(
            look_up(pairs.rows, cells.context.rows[rows]), vendors, amounts, strict=True
        ):
            wait, earlier = pairs.waits[pair], pairs.earlier[pair]
            when = f"{duration(wait)} earlier" if wait else "on the same day"
            paid = f"{amount.name} is {size} for {vendor.name} {who}"
            found.append(
                Expectation(
                    given=(self.total.vendor,),
                    words=f"no repeat of row {earlier}",
                    kind="repeat",
                    statement=f"{paid}, as it was {when} in row {earlier}",
                    pattern="repeated amounts",
                )
            )
        return found


def _vendor_keys(names: pl.Series) -> np.ndarray:
    """Acme Ltd, ACME Limited and The Acme Co. have one key."""
    names = names.cast(pl.String)
    distinct = names.unique()
    bare = folded(distinct).str.replace_all(_LEGAL_FORM, "").str.replace_all(r"[^\w]", "")
    return names.replace_strict(distinct, text_keys(bare), return_dtype=pl.UInt64).to_numpy()


def _coincidences(amounts: pl.DataFrame, of_vendors: pl.Series) -> np.ndarray:
    """Where different vendors often get equal `amounts`, now and then one vendor gets both."""
    if amounts.is_empty():
        return np.zeros(np.prod(KINDS))
    equal = amounts.group_by("cents").agg(pl.first("kind"), pl.len().clip(0, COMMON_ROWS))
    pairs = np.bincount(equal["kind"], equal["len"] * (equal["len"] - 1) / 2, 2 * len(SIZES))
    same_vendor = np.square((of_vendors / of_vendors.sum()).to_numpy()).sum()
    days = np.ptp(amounts["time"].to_numpy()) / DAY + 1
    as_soon = np.diff(np.minimum((2 * np.array(WAITS) + 1) / days, 1), prepend=0)
    return np.outer(pairs * same_vendor, as_soon).ravel()


def _rates(pairs: Pairs, rows: int) -> np.ndarray:
    """The pairs of vendors whose amounts often recur say nothing of the others'."""
    amounts = np.repeat(pairs.amounts.ravel(), len(WAITS))
    is_telling = pairs.of_vendor[0] <= 0.2 * pairs.of_vendor[1]
    counts = np.bincount(pairs.kinds[is_telling], minlength=len(amounts))
    rates = (counts + 0.5) / (amounts + 1)
    rates[3 * pairs.coincidences > np.maximum(counts, 1)] = 1
    # The rarest kinds, and of those the largest, are kept until the budget is spent.
    flagged = np.bincount(pairs.kinds, _nats(pairs, rates) > np.log(1000), len(rates))
    order = np.argsort(rates / _stakes(np.arange(len(rates))))
    # The kind that crosses the line is still kept, unless it alone would overspend.
    budget, counts = max(BUDGET * rows, 2 * COMMON_ROWS), flagged[order]
    rates[order[np.maximum(counts.cumsum() - counts, counts) > budget]] = 1
    return rates


def _nats(pairs: Pairs, rates: np.ndarray) -> np.ndarray:
    """Twice minus the log of each pair's chance, as `rule_nats` has it for any rule.

    That chance is higher if the vendor's amounts often recur, or if others get the amount too.
    """
    recurring, amounts = pairs.of_vendor
    chances = np.maximum(rates[pairs.kinds], recurring / 2 / (amounts + PRIOR_ROWS) / len(WAITS))
    chances *= pairs.copies - 1
    return np.where(chances < 1, -2 * np.log(chances) + np.log(_stakes(pairs.kinds)), 0).clip(0)


def _stakes(kinds: np.ndarray) -> np.ndarray:
    """A large sum that is paid twice is worth more doubt than a middling one."""
    return (0.2 / (1 - np.array(SIZES)))[np.unravel_index(kinds, KINDS)[0]] ** 2
