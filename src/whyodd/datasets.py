"""Generated tables with known outliers. Each has a boolean `is_outlier` column."""

import datetime as dt
from collections.abc import Callable

import numpy as np
import polars as pl

# (generator, which rows are odd) -> (rows, columns of one subspace), values within [0, 1]
Subspace = Callable[[np.random.Generator, np.ndarray], np.ndarray]


def hidden_outliers(
    rows: int = 1000,
    subspaces: int = 10,
    *,
    relation: str = "clusters",
    noise_columns: int = 0,
    outliers_each: int = 5,
    shuffle: bool = False,
    random_state: int = 0,
) -> pl.DataFrame:
    """A wide table whose outliers show in a few columns together, and in no column alone.

    Parameters
    ----------
    rows, subspaces, outliers_each
        The table's length, its number of groups of related columns, and the outliers in each.
    relation
        What ties a group together. "clusters": 2 to 4 columns whose values come in a few
        combinations. "sum": three columns that add up to a whole number. "xor": three columns
        of which the third is the exclusive or of the others. The last two show in no pair.
    noise_columns
        Further columns that are related to nothing.
    shuffle
        Scatter the columns, so that a group's columns are not neighbours.

    Returns
    -------
    The columns `x0`, `x1`, ..., then `is_outlier` and `odd_columns` (comma-joined names).

    >>> hidden_outliers(200, subspaces=2)["is_outlier"].sum()
    10
    """
    relations: dict[str, Subspace] = {"clusters": _clusters, "sum": _sum, "xor": _xor}
    if relation not in relations:
        raise ValueError(f"relation must be one of {', '.join(relations)}, not {relation!r}.")
    if subspaces * outliers_each > rows:
        raise ValueError(f"{subspaces * outliers_each} outliers do not fit in {rows} rows.")
    rng = np.random.default_rng(random_state)
    owner = np.full(rows, -1)
    odd_rows = rng.choice(rows, subspaces * outliers_each, replace=False)
    owner[odd_rows] = np.repeat(np.arange(subspaces), outliers_each)
    groups = [relations[relation](rng, owner == group) for group in range(subspaces)]
    values = np.hstack([*groups, rng.random((rows, noise_columns))]).round(4)

    width = values.shape[1]
    places = rng.permutation(width) if shuffle else np.arange(width)
    members = np.split(places, np.cumsum([group.shape[1] for group in groups]))[:-1]
    names = [",".join(f"x{place}" for place in sorted(group)) for group in members]
    table = pl.DataFrame({f"x{i}": values[:, j] for i, j in enumerate(np.argsort(places))})
    return table.with_columns(is_outlier=owner >= 0, odd_columns=np.array([*names, ""])[owner])


def _clusters(rng: np.random.Generator, odd: np.ndarray) -> np.ndarray:
    """Odd rows lie in a corner of a cube, and normal rows in the corners next to it.

    Leave out any one column, and the odd rows fall on a cluster of normal ones.
    """
    size = int(rng.integers(2, 5))
    neighbours = np.eye(size, dtype=bool)
    clusters = np.vstack([neighbours, [True, True]]) if size == 2 else neighbours
    corners = clusters[rng.integers(len(clusters), size=len(odd))] & ~odd[:, None]
    return _blur(rng, corners ^ (rng.random(size) < 0.5))


def _xor(rng: np.random.Generator, odd: np.ndarray) -> np.ndarray:
    first, second = rng.random((2, len(odd))) < 0.5
    return _blur(rng, np.column_stack([first, second, first ^ second ^ odd]))


def _sum(rng: np.random.Generator, odd: np.ndarray) -> np.ndarray:
    first, second = rng.random((2, len(odd)))
    error = np.where(odd, rng.uniform(0.3, 0.7, len(odd)), rng.normal(0, 0.02, len(odd)))
    return np.column_stack([first, second, (error - first - second) % 1])


def _blur(rng: np.random.Generator, high: np.ndarray) -> np.ndarray:
    return np.where(high, 0.75, 0.25) + rng.uniform(-0.15, 0.15, high.shape)


def employees(rows: int = 240, *, random_state: int = 0) -> pl.DataFrame:
    """Sex, age, city, income and job. The last row is a 9-year-old who earns $90,000.

    >>> employees().select("age", "income").row(-1)
    (9, '$90,000.00')
    """
    rng = np.random.default_rng(random_state)
    sex = rng.choice(["F", "M"], rows)
    age = rng.integers(19, 68, rows)
    job = rng.choice(3, rows, p=[0.4, 0.4, 0.2])
    income = (8_000 + 950 * age + 4_000 * job + rng.normal(0, 3_500, rows)).round(-2)
    age[-1], income[-1] = 9, 90_000
    return pl.DataFrame(
        {
            "sex": sex,
            "age": age,
            "city": rng.choice(["Bergen", "Lisbon", "Riga"], rows),
            "income": [f"${amount:,.2f}" for amount in income],
            "job": np.array(["support", "engineer", "manager"])[job],
            "is_outlier": np.arange(rows) == rows - 1,
        }
    )


def machine_log(days: int = 14, machines: int = 1, *, random_state: int = 0) -> pl.DataFrame:
    """A pump's readings every 5 minutes. Several `machines` get a `machine` column.

    `load` has a daily cycle and `current` follows it; `room` wanders; `vibration` is plain noise;
    `energy` is a counter. The first machine has three faults in its last four days: `vibration`
    freezes for 8 hours, `current` reads too high for 12 hours, and `room` jumps once.

    >>> machine_log().shape
    (4032, 7)
    """
    if days < 5 or machines < 1:
        raise ValueError(f"Give 5 days or more and a machine, not {days} and {machines}.")
    rng, rows, start = np.random.default_rng(random_state), days * 288, dt.datetime(2026, 1, 1)
    frozen, high, jump = slice(-1050, -954), slice(-650, -506), -200
    logs = []
    for number in range(machines):
        load = 50 + 20 * np.sin(2 * np.pi * np.arange(rows) / 288) + rng.normal(0, 2, rows)
        current, vibration = load / 5 + rng.normal(0, 0.2, rows), rng.normal(3 + number, 0.2, rows)
        room, is_outlier = 20 + rng.normal(0, 0.03, rows).cumsum(), np.zeros(rows, bool)
        if number == 0:
            vibration[frozen] = 3.01
            current[high] += 1
            room[jump] += 0.6
            is_outlier[frozen] = is_outlier[high] = is_outlier[jump] = True
        columns = {
            "time": [start + dt.timedelta(minutes=5 * row) for row in range(rows)],
            "machine": f"pump {number + 1}",
            "load": load.round(1),
            "current": current.round(2),
            "room": room.round(2),
            "vibration": vibration.round(2),
            "energy": (load.cumsum() / 12).round(1),
            "is_outlier": is_outlier,
        }
        logs.append(pl.DataFrame(columns))
    table = pl.concat(logs).sort("time", maintain_order=True)
    return table if machines > 1 else table.drop("machine")
