import json
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import safetensors.numpy
from scipy.stats import spearmanr

import whyodd
from whyodd.datasets import employees
from whyodd.saved import format

FIXTURES = Path(__file__).parent / "fixtures"


@pytest.fixture(scope="module")
def table():
    row = pl.int_range(pl.len())
    return employees().select(
        "age",
        "job",
        pl.when(row == 3).then(pl.lit("Atlantis")).otherwise("city").alias("city"),
        pl.format("SECRET-{}", row).alias("badge_id"),
        pl.format("a private remark about number {} of the staff", row).alias("remark"),
        pl.when(row == 4).then(987_654.0).otherwise(row % 50 + 0.5).alias("bonus"),
    )


@pytest.fixture
def saved(table, tmp_path):
    whyodd.Detector().fit(table).save(path := tmp_path / "model.whyodd")
    return path


RECORDED = sorted(FIXTURES.glob("format-*/*.whyodd"))


@pytest.mark.parametrize("path", RECORDED, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_a_recorded_model_judges_alike_and_survives_a_new_save(path, tmp_path):
    own_rows = path.with_suffix(".parquet")
    rows = pl.read_parquet(own_rows if own_rows.exists() else path.with_name("rows.parquet"))
    then = pl.read_parquet(path.with_name("findings.parquet")).filter(model=path.stem)
    detector = whyodd.load(path)
    now = detector.explain(rows)
    assert spearmanr(then["score"], now["score"]).statistic > 0.97
    assert now.filter(then["score"] > 4)["flagged"].all()
    assert not now.filter(then["score"] < 2.5)["flagged"].any()
    for old, new in zip(
        *(found.filter(then["score"] > 6)["columns"] for found in (then, now)), strict=True
    ):
        assert set(old) & set(new)
    detector.save(tmp_path / "again")
    assert whyodd.load(tmp_path / "again").explain(rows).equals(now)


@pytest.mark.parametrize("name", ["scan", "long", "trusted"])
def test_a_format_1_model_keeps_its_formulas_and_links(name):
    detector = whyodd.load(FIXTURES / "format-1" / f"{name}.whyodd")
    findings = detector.explain(pl.read_parquet(FIXTURES / "format-1" / "rows.parquet"))
    assert set(findings["columns"][0]) == {"total", "price", "quantity"}
    assert set(findings["columns"][1]) == {"charges", "freight", "duty"}
    assert findings["flagged"][:2].all()
    assert detector.dependencies_["town"] == ("shop",)


def test_the_file_names_its_data_and_no_inner_class(saved):
    text = safetensors.numpy.load_file(saved)["description"].tobytes().decode()
    assert set(re.findall(r'"\$part":"(\w+)"', text)) <= format.KINDS.keys()
    assert json.loads(text)["schema"]["columns"][0]["name"] == "age"


def test_a_part_from_a_later_release_is_not_passed_over(saved, monkeypatch):
    monkeypatch.delitem(format.KINDS, "margins")
    with pytest.raises(whyodd.FileError, match=r"'margins'.*Upgrade"):
        whyodd.load(saved)


def test_a_subclass_is_saved_unless_it_would_load_as_something_else(table, tmp_path):
    @dataclass(kw_only=True, eq=False, repr=False)
    class Tagged(whyodd.Detector):
        owner: str = "audit"

    class Doubled(whyodd.Detector):
        def outlier_score(self, X):
            return 2 * super().outlier_score(X)

    tagged = Tagged().fit(table)
    tagged.save(path := tmp_path / "model")
    np.testing.assert_array_equal(
        whyodd.load(path).outlier_score(table), tagged.outlier_score(table)
    )
    with pytest.raises(whyodd.WhyoddError, match="Doubled has its own outlier_score"):
        Doubled().fit(table).save(path)


def test_a_columns_only_value_is_not_stored(table, tmp_path):
    lone = pl.when(pl.int_range(pl.len()) == 7).then(48_213.37)
    whyodd.Detector().fit(table.with_columns(lone=lone)).save(path := tmp_path / "model")
    assert b"48213" not in path.read_bytes()
    assert whyodd.load(path).schema_.columns[-1].describe() == "empty"


def test_the_file_holds_no_id_text_rare_level_or_extreme(saved):
    content = saved.read_bytes().lower()
    assert b"bergen" in content
    assert not any(secret in content for secret in (b"secret", b"private", b"atlantis", b"987654"))
    bonus = whyodd.load(saved).schema_.used[-1]
    extreme = (987_654 - bonus.centre) / bonus.unit
    arrays = safetensors.numpy.load_file(saved).values()
    assert not any(np.isclose(array, extreme, rtol=1e-3).any() for array in arrays)


@pytest.mark.parametrize(
    "damage",
    [
        lambda content: b"",
        lambda content: content[: len(content) // 2],
        lambda content: content[:-9] + bytes([content[-9] ^ 1]) + content[-8:],
        lambda content: content.replace(b"Bergen", b"Burgen"),
        lambda content: b"age,city\n31,Riga\n",
        lambda content: safetensors.numpy.save({"weight": np.ones(3)}),
    ],
)
def test_a_damaged_file_is_refused(saved, damage):
    saved.write_bytes(damage(saved.read_bytes()))
    with pytest.raises(whyodd.FileError, match="damaged, or is not a whyodd model"):
        whyodd.load(saved)


def test_a_newer_file_asks_for_an_upgrade(saved):
    saved.write_bytes(saved.read_bytes().replace(b'"whyodd":"3"', b'"whyodd":"9"'))
    with pytest.raises(whyodd.FileError, match=r"format 9.*Upgrade"):
        whyodd.load(saved)
