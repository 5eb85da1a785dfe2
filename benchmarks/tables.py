"""Generated tables of any length, to time whyodd on."""

import numpy as np
import polars as pl


def correlated(rows: int, columns: int, seed: int = 0) -> np.ndarray:
    """Numbers that share eight causes, so that every column has links to be judged by."""
    rng = np.random.default_rng([seed, 1])
    loadings = np.random.default_rng(0).normal(size=(8, columns))
    return rng.normal(size=(rows, 8)) @ loadings + rng.normal(size=(rows, columns))


def invoices(rows: int) -> pl.DataFrame:
    """Twelve columns, mostly text, with a vendor for every 50 rows and a slip in 1 row of 200."""
    rng, vendors = np.random.default_rng(0), max(rows // 50, 20)

    def words(count: int) -> np.ndarray:
        letters = rng.integers(ord("a"), ord("z") + 1, (count, 9), np.uint8)
        return np.char.capitalize(letters.view("S9").ravel().astype(str))

    vendor, product = rng.integers(vendors, size=rows), rng.integers(2000, size=rows)
    town, quantity = rng.integers(200, size=vendors)[vendor], rng.integers(1, 40, rows)
    price = rng.lognormal(3, 1, 2000).round(2)[product]
    issued = np.datetime64("2026-01-01") + rng.integers(365, size=rows)
    slip = pl.Series(rng.integers(600, size=rows))
    table = pl.DataFrame(
        {
            "invoice": np.arange(1_000_000, 1_000_000 + rows),
            "issued": issued,
            "due": issued + rng.choice([14, 30, 60], rows),
            "vendor": pl.Series(words(vendors)).gather(vendor),
            "town": pl.Series(words(200)).gather(town),
            "country": pl.Series(words(12)).gather(town % 12),
            "product": 10_000 + product,
            "description": pl.Series(words(2000)).gather(product) + " kit",
            "clerk": pl.Series(words(30)).gather(rng.integers(30, size=rows)),
            "quantity": quantity,
            "price": price,
            "total": (price * quantity).round(2),
        }
    )
    town, country, total = pl.col("town"), pl.col("country"), pl.col("total")
    return table.with_columns(
        pl.col("issued", "due").dt.to_string("%d/%m/%Y"),
        invoice=pl.format("INV-{}", "invoice"),
        product=pl.format("P{}", "product"),
        town=pl.when(slip == 0).then(town.str.head(4) + town.str.tail(4)).otherwise(town),
        country=pl.when(slip == 1).then(country.shift()).otherwise(country),
        total=pl.format("${}", pl.when(slip == 2).then(100 * total).otherwise(total).round(2)),
    )


def log(rows: int, sensors: int = 20, machines: int = 1) -> pl.DataFrame:
    """A reading a minute of sensors that share a daily cycle. One is off in 3 rows of 1,000."""
    rng, minutes = np.random.default_rng(0), np.arange(rows) // machines
    values = np.outer(rng.normal(size=sensors), np.sin(2 * np.pi * minutes / 1440))
    values += rng.normal(20, 0.3, values.shape)
    values[0, (np.arange(rows) % machines == 0) & (minutes % 10_000 >= 9970)] += 2
    table = pl.DataFrame({f"s{k}": series.round(3) for k, series in enumerate(values)})
    table.insert_column(0, pl.Series("time", np.datetime64("2026-01-01", "ms") + minutes * 60_000))
    machine = pl.format("pump {}", pl.int_range(rows) % machines).alias("machine")
    return table.with_columns(machine) if machines > 1 else table
