"""The table that `whyodd demo` scans."""

import numpy as np
import polars as pl

from whyodd.datasets import employees

LABEL = "is_outlier"
ROWS = 2000
COUNTRIES = {"Bergen": "Norway", "Lisbon": "Portugal", "Riga": "Latvia"}
COMMUTES = {"walk": (0.5, 3), "bicycle": (2, 12), "train": (15, 60)}  # in km
SUPPLIERS = [
    f"{name} {kind}"
    for name in ("Harbour", "Station", "Garden", "Castle", "River", "Market", "Airport", "Old Town")
    for kind in ("Hotel", "Inn", "Lodge")
]


def staff(seed: int) -> pl.DataFrame:
    """Employees and their trips, with faults of every kind.

    There is a child, a typo, a repeat, a burst of bookings, and eight rows that are odd in no one
    column.
    """
    rng = np.random.default_rng([seed, 1])
    table = employees(ROWS, random_state=seed)
    abroad, walkers, overbilled = np.split(rng.choice(ROWS - 1, 8, replace=False), [2, 5])

    country = table["city"].replace(COUNTRIES).to_numpy()
    country[abroad] = np.where(country[abroad] == "Norway", "Portugal", "Norway")

    travel = rng.choice(list(COMMUTES), ROWS)
    distance = rng.uniform(*np.array([COMMUTES[way] for way in travel]).T)
    travel[walkers], distance[walkers] = "walk", rng.uniform(30, 55, len(walkers))

    nights, rate = rng.integers(2, 15, ROWS), rng.integers(70, 220, ROWS)
    nights[overbilled], rate[overbilled] = [4, 5, 6], [120, 150, 110]
    bill = nights * rate * rng.uniform(1, 1.08, ROWS)
    bill[overbilled] *= 1.8

    booked = np.busday_offset(np.datetime64("2026-01-05"), rng.integers(250, size=ROWS))
    supplier = rng.choice(SUPPLIERS, ROWS)
    burst = np.setdiff1d(np.arange(ROWS - 1), [*abroad, *walkers, *overbilled])[640:652]
    booked[burst], supplier[burst] = "2026-06-17", SUPPLIERS[0]

    planted = np.isin(np.arange(ROWS), [*abroad, *walkers, *overbilled, *burst])
    table = table.select(
        pl.Series("employee", [f"E{1001 + row}" for row in range(ROWS)]),
        pl.exclude(LABEL),
        pl.Series("country", country, pl.String),
        pl.Series("travel", travel),
        pl.Series("commute", [f"{km:.1f} km" for km in distance]),
        pl.Series("booked", booked),
        pl.Series("supplier", supplier),
        pl.Series("hotel_nights", nights),
        pl.Series("room_rate", [f"${amount}" for amount in rate]),
        pl.Series("hotel_bill", [f"${amount:,.0f}" for amount in bill]),
        pl.col(LABEL) | pl.Series(planted),
    )
    first, again, mistyped = np.setdiff1d(np.arange(ROWS), np.flatnonzero(planted))[
        [311, 1204, 77]
    ].tolist()
    for name in table.columns[1:]:
        table[again, name] = table[first, name]
    job = table[mistyped, "job"]
    table[mistyped, "job"] = job[:4] + job[5] + job[4] + job[6:]
    table[again, LABEL] = table[mistyped, LABEL] = True
    return table
