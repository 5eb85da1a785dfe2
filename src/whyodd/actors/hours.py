"""Activity at an hour or on a weekday that the actor, or the whole table, never has."""

from typing import NamedTuple, Self

import numpy as np
import scipy

from whyodd.actors.activity import Activity, KeyWindows
from whyodd.actors.findings import LEAST_NATS, ActorFinding, ActorFindings, among
from whyodd.actors.roles import HOUR
from whyodd.columns.calendars import DAY
from whyodd.columns.hashing import bits_for, look_up, shortened
from whyodd.thresholds import COMMON_ROWS, HABIT, PRIVACY_FLOOR, SELDOM

WEEKDAYS = "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"
CLOSED = SELDOM / 10  # the share of rows that all the times at which a table is closed may hold
LEAST_CYCLES = 4  # days or weeks that show when a table is closed


class Cycle(NamedTuple):
    """The hours of a day, or the days of a week."""

    step: int  # seconds
    size: int
    margin: int  # steps on either side that a usual time may spill into

    def places(self, numbers: np.ndarray) -> np.ndarray:
        """Of windows that are one step long. 1970 began on a Thursday."""
        return (numbers + 3 * (self.step == DAY)) % self.size

    def at(self, place: int) -> str:
        return f"on a {WEEKDAYS[place]}" if self.step == DAY else f"in the hour from {place:02}:00"

    def between(self, first: int, last: int) -> str:
        if self.step == HOUR:
            return f"from {first % 24:02}:00 to {last % 24:02}:59"
        days = dict.fromkeys(WEEKDAYS[place % 7] for place in (first, last))
        return f"from {' to '.join(days)}" if len(days) > 1 else f"on a {WEEKDAYS[first % 7]}"


def cycles_of(activity: Activity) -> list[Cycle]:
    cycles = Cycle(HOUR, 24, margin=1), Cycle(DAY, 7, margin=0)
    return [cycle for cycle in cycles if activity.roles.clock.tick <= cycle.step]


class Timetable(NamedTuple):
    """When the table and its actors are active in one cycle. A model keeps this."""

    rows: np.ndarray  # (places,) of the whole table
    hashes: np.ndarray  # (actors,) sorted
    counts: np.ndarray  # (actors, places): on how many days, or in how many weeks, each was active
    bits: int = 64

    @classmethod
    def of(cls, activity: Activity, cycle: Cycle, past: "Timetable | None" = None) -> Self:
        places = cycle.places((activity["start"] // cycle.step).astype(int))
        rows = np.bincount(places, activity["rows"], cycle.size)
        hashes, counts = np.zeros(0, np.uint64), np.zeros((0, cycle.size), int)
        if activity.roles.keys:
            windows = activity.windows(("0",), cycle.step)
            hashes = windows.grouping.hashes
            cells = windows.codes * np.int64(cycle.size) + cycle.places(windows.numbers)
            counts = np.bincount(cells, minlength=len(hashes) * cycle.size).reshape(-1, cycle.size)
        if past is None:
            return cls(rows, hashes, counts)
        known = np.vstack([past.counts, np.zeros(cycle.size, int)])
        return cls(
            rows + past.rows, hashes, counts + known[look_up(past.hashes, hashes, past.bits)]
        )

    def kept(self) -> "Timetable":
        """For a model: only the actors that were active several times, under short hashes."""
        is_kept = self.counts.sum(1) >= PRIVACY_FLOOR
        bits = bits_for(is_kept.sum())
        hashes, counts = shortened(self.hashes[is_kept], bits), self.counts[is_kept]
        return Timetable(self.rows, hashes, counts.astype(np.uint16), bits)


def find_odd_hours(findings: ActorFindings, cycle: Cycle, past: Timetable | None) -> None:
    timetable = Timetable.of(findings.activity, cycle, past)
    numbers = (findings.activity["start"] // cycle.step).astype(int)
    if past or len(np.unique(numbers // cycle.size)) >= LEAST_CYCLES:
        _of_the_table(findings, cycle, timetable.rows, numbers)
    if len(timetable.hashes):
        _of_actors(findings, cycle, timetable.counts)


def _of_the_table(
    findings: ActorFindings, cycle: Cycle, rows: np.ndarray, numbers: np.ndarray
) -> None:
    """Such as a Sunday in a ledger. The last rows of a busy evening are no rows of the night."""
    around = sum(np.roll(rows, shift) for shift in range(-2 * cycle.margin, 2 * cycle.margin + 1))
    is_closed = around <= CLOSED * rows.sum()
    if not 0 < (breaks := rows[is_closed].sum()) <= CLOSED * rows.sum():
        return
    entries = np.flatnonzero(is_closed[cycle.places(numbers)])
    for number in np.unique(numbers[entries]):
        place, members = int(cycle.places(number)), entries[numbers[entries] == number]
        count = findings.activity["rows"][members].sum()
        story = f"{count:,} row{'s are' if count > 1 else ' is'} {cycle.at(place)}, "
        story += f"as only {rows[place]:,.0f} of {rows.sum():,.0f} rows are"
        if findings.are_new(members):
            nats = np.log(rows.sum() / breaks) + 2
            findings.add(ActorFinding("hours", (), members, nats, story, when=cycle.at(place)))


def _of_actors(findings: ActorFindings, cycle: Cycle, counts: np.ndarray) -> None:
    """An actor is active once, in a long stretch of the cycle that it otherwise never uses."""
    shares, sizes = counts.sum(0) / counts.sum(), counts.sum(1)
    busy = np.flatnonzero(sizes >= 3 * COMMON_ROWS)
    shifts = range(-cycle.margin, cycle.margin + 1)
    around = np.sum([np.roll(counts[busy], shift, 1) for shift in shifts], 0)
    actors, places = np.nonzero((counts[busy] == 1) & (around <= 1 + cycle.margin))
    codes, steps = busy[actors], np.arange(1 + cycle.margin, cycle.size - cycle.margin)
    # The steps from each such time to the actor's nearest usual ones.
    after, before = (
        steps[(counts[codes[:, None], (places[:, None] + way * steps) % cycle.size] > 0).argmax(1)]
        for way in (1, -1)
    )
    running = np.cumsum(np.tile(shares, 3))
    unused = running[cycle.size + places + after - 1] - running[cycle.size + places - before]
    chances = scipy.special.bdtr(around[actors, places], sizes[codes], unused.clip(0, 1))
    nats = among(-np.log(chances + 1e-300), len(busy) * (1 + 4 * cycle.margin))
    is_deep = (np.minimum(before, after) > 2 * cycle.margin) & (before + after > cycle.size // 3)
    found = np.flatnonzero(is_deep & (nats > LEAST_NATS))
    windows = findings.activity.windows(("0",), cycle.step)
    for n in found if len(found) <= max(HABIT * len(busy), 2) else ():
        stretch = cycle.between(places[n] + 1 - before[n], places[n] + after[n] - 1)
        # However firm the habit, it was seen only so often.
        worth = min(nats[n], 2 * np.log(sizes[codes[n]]) + 3)
        for entries in _at(windows, codes[n], cycle, places[n]):
            rows = findings.activity["rows"][entries].sum()
            story = f"has {rows:,} row{'s' * int(rows > 1)} {cycle.at(places[n])}; "
            story += f"it is otherwise not active {stretch}"
            if findings.are_new(entries):
                findings.add(ActorFinding("hours", ("0",), entries, worth, story))


def _at(windows: KeyWindows, code: int, cycle: Cycle, place: int) -> list[np.ndarray]:
    span = windows.of_key(code)
    at_place = np.flatnonzero(cycle.places(windows.numbers[span]) == place)
    return [windows.entries(span.start + window) for window in at_place]
