"""What the published methods do beyond the contract of every detector."""

import numpy as np
import polars as pl
import pytest

from whyodd import Autoencoder, ColumnError, HiCS, WhyoddError
from whyodd.checks import published
from whyodd.datasets import hidden_outliers
from whyodd.detectors import dense, detector_class

DENSE = ["autoencoder", "replicator", "vae", "som", "boltzmann"]


def linked_table(rows=500):
    """Four numbers and a category that all follow one factor."""
    rng = np.random.default_rng(0)
    factor = rng.uniform(-1, 1, rows)
    numbers = {name: 50 + 10 * factor + rng.normal(0, 0.5, rows) for name in "abcd"}
    return pl.DataFrame(
        numbers | {"size": np.array(["S", "M", "L"])[np.digitize(factor, [-0.3, 0.3])]}
    )


TABLE = linked_table()


@pytest.fixture(scope="module", params=DENSE)
def detector(request):
    return detector_class(request.param)().fit(TABLE)


def rebuilt(detector, table):
    return detector.model().check(published.Reconstruction).rebuilt(detector.schema_.parse(table))


@pytest.mark.parametrize("value", [90.0, 1e12])
def test_an_odd_cell_is_found_and_named(detector, value):
    row = TABLE.head(1).with_columns(b=value)
    assert detector.row_errors(TABLE).max() < detector.row_errors(row)[0] < np.inf
    assert TABLE.columns[detector.cell_scores(row).argmax()] == "b"


def test_a_missing_cell_is_predicted_and_makes_no_row_odd(detector):
    gappy = TABLE.with_columns(a=None)
    assert np.corrcoef(rebuilt(detector, gappy)[0], TABLE["a"])[0, 1] > 0.85
    assert not detector.cell_scores(gappy, without=["a"])[:, 0].any()
    assert (detector.row_errors(gappy) > detector.row_errors(TABLE).max()).mean() < 0.01


def test_the_expected_level_is_mostly_the_true_one(detector):
    assert (rebuilt(detector, TABLE)[-1] == detector.schema_.parse(TABLE).values[-1]).mean() > 0.6


@pytest.mark.parametrize("method", [*DENSE, "hics"])
def test_clean_rows_are_flagged_at_about_the_rate(method, rng):
    flags = 0
    for a in rng.normal(50, 5, (4, 500)):
        table = {"a": a, "b": 2 * a + rng.normal(size=500), "kind": rng.choice(list("xyz"), 500)}
        flags += (detector_class(method)().fit_predict(pl.DataFrame(table)) < 0).sum()
    assert flags <= 6


def test_hics_is_not_misled_by_a_block_of_equal_rows(rng):
    table = np.vstack([np.zeros((100, 3)), rng.normal(size=(399, 3)), [[7, 7, -7]]])
    flagged = np.flatnonzero(HiCS().fit_predict(table) < 0)
    assert 499 in flagged
    assert len(flagged) <= 3


def test_hics_tells_a_rare_pair_of_levels_from_the_common_ones():
    pairs = [("a", "x")] * 400 + [("b", "y")] * 300 + [("c", "z")] * 290 + [("a", "y")] * 3
    scores = HiCS().fit(table := pl.DataFrame(pairs, orient="row")).row_errors(table)
    assert scores[-3:].min() > 2 * scores[:-3].max()


def test_scoring_in_slabs_changes_nothing(detector, monkeypatch):
    whole = detector.cell_scores(TABLE)
    monkeypatch.setattr(published, "SLAB_ENTRIES", 1000)
    assert np.array_equal(detector.cell_scores(TABLE), whole)


def test_a_table_too_large_to_encode_at_once_is_sampled(monkeypatch):
    monkeypatch.setattr(dense, "TRAINING_ENTRIES", 7 * 300)
    assert np.median(Autoencoder().fit(TABLE).row_errors(TABLE)) < 0.2


@pytest.mark.parametrize(
    ("method", "name", "value"),
    [
        ("autoencoder", "hidden", (4, 0)),
        ("autoencoder", "hidden", ()),
        ("autoencoder", "hidden", "wide"),
        ("autoencoder", "activation", "swish"),
        ("autoencoder", "loss", "mae"),
        ("autoencoder", "optimizer", None),
        ("autoencoder", "scaling", "log"),
        ("autoencoder", "categories", "hard"),
        ("autoencoder", "outlier_share", 5),
        ("autoencoder", "epochs", 2.5),
        ("replicator", "levels", 1),
        ("vae", "least_deviation", 0),
        ("som", "side", 1),
        ("som", "learning_rate", float("nan")),
        ("boltzmann", "batch_size", True),
        ("hics", "slice_share", 1),
    ],
)
def test_a_bad_setting_is_named(method, name, value):
    with pytest.raises(WhyoddError, match=f"{name} cannot be"):
        detector_class(method)(**{name: value}).fit(TABLE)


def test_cross_entropy_refuses_unbounded_entries():
    with pytest.raises(WhyoddError, match="minmax"):
        Autoencoder(loss="bce", scaling="standard").fit(TABLE)


def test_hics_finds_hidden_outliers_and_their_columns():
    table = hidden_outliers(500, subspaces=1, relation="xor", noise_columns=3)
    odd = table.drop_in_place("is_outlier").to_numpy()
    detector = HiCS(ignore=["odd_columns"], subspaces=3).fit(table)
    assert odd[np.argsort(-detector.outlier_score(table))[:5]].all()
    assert (detector.cell_scores(table)[odd].argmax(1) < 3).all()


def test_hics_warns_of_a_wide_table_and_refuses_a_wider_one(caplog):
    table = np.random.default_rng(0).random((30, 301))
    HiCS(slices=1, candidates=2).fit(table[:, :51])
    assert "1,275 pairs" in caplog.text
    with pytest.raises(ColumnError, match="at most 300"):
        HiCS().fit(table)
