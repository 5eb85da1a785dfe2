import polars as pl
import pytest

from whyodd import Detector
from whyodd.datasets import machine_log


@pytest.fixture(scope="session")
def faulty():
    """Rows 2982-3077 are frozen, 3382-3525 read too high, and 3832 jumps."""
    return machine_log().drop("is_outlier")


@pytest.fixture(scope="session")
def clean():
    return machine_log(19).drop("is_outlier").head(4032)


@pytest.fixture(scope="session")
def watcher(clean):
    return Detector().fit(clean.head(2880))


@pytest.fixture(scope="session")
def spoil():
    def spoil(table, name, first, last, change):
        rows = pl.int_range(pl.len()).is_between(first, last)
        return table.with_columns(pl.when(rows).then(change).otherwise(name).alias(name))

    return spoil
