import datetime as dt

import numpy as np
import polars as pl
import pytest

from whyodd.columns import Hints, Kind, Schema
from whyodd.columns.conventions import Conventions
from whyodd.columns.infer import infer_columns
from whyodd.errors import ColumnError

ROWS = 200
RNG = np.random.default_rng(0)
INCOMES = RNG.choice(np.arange(20_000, 90_000), ROWS, replace=False).tolist()


def infer(name, cells, **hints):
    cells = cells if isinstance(cells, pl.Series) else pl.Series((cells * ROWS)[:ROWS])
    frame = pl.DataFrame({name: cells, "other": [0, 1] * (len(cells) // 2)})
    return Schema.infer(frame, Hints(**hints)).columns[0]


@pytest.mark.parametrize(
    ("name", "cells", "description"),
    [
        ("stars", [1, 2, 3], "whole number"),
        ("income", INCOMES, "whole number"),
        ("income", sorted(INCOMES), "whole number"),
        ("education_num", [9, 10, 13], "whole number"),
        ("paid", INCOMES, "whole number"),
        ("nearly", [0] * 199 + [1], "whole number"),
        ("income", [*map(str, INCOMES[:150]), *["refused"] * 50], "whole number"),
        ("price", ["$1,200.50", "$7.00", "n/a"], "amount in $"),
        ("price", ["1.200,50 €", "7,00 €"], "amount in €"),
        ("share", ["12.5%", "7%", "empty"], "percentage"),
        ("weight", ["12 kg", "7.5 kg"], "number in kg"),
        ("weight", ["100.0kg", "7.5kg"], "number in kg"),
        ("speed", ["100 km/h", "7.5 km/h"], "number in km/h"),
        ("dust", ["12µg/m3", "7µg/m3"], "number in µg/m3"),
        ("area", ["12 m²", "70 m²"], "number in m²"),
        ("seat", ["12B", "14B", "3B"], "category, 3 levels"),
        ("place", ["4th", "5th", "6th"], "category, 3 levels"),
        ("worked", ["30:15", "7:30"], "duration"),
        ("start", ["8:20 p.m.", "7:05 a.m."], "time of day"),
        ("start", ["8 pm", "7 A.M."], "time of day"),
        ("start", ["08:20"] * 199 + ["28:20"], "time of day"),
        ("price", ["\uffe5\uff11\uff0c\uff12\uff10\uff10", "\uffe5\uff15"], "amount in ¥"),
        ("OrderDate", [46039, 46040], "date"),
        ("date_of_birth", ["25000", "31000"], "date"),
        ("timestamp", [1768608001, 1768608007], "date and time"),
        ("sales_to_date", [46039, 46040], "whole number"),
        ("steps_per_day", [26039, 26040], "whole number"),
        ("candidates", [46039, 46040], "whole number"),
        ("date", [1, 2, 31], "whole number"),
        ("level", ["2,6", "11"], "number, decimal comma"),
        ("wait", [dt.timedelta(seconds=5), dt.timedelta(hours=1)], "duration"),
        ("n", list(range(1, 201)), "id"),
        ("customerID", INCOMES, "id"),
        ("OBJECTID", INCOMES, "id"),
        ("AMOUNTPAID", INCOMES, "whole number"),
        ("Invoice No", INCOMES, "id"),
        ("account", [f"{n:07}" for n in INCOMES], "id"),
        ("token", [f"a{n}f" for n in INCOMES], "id"),
        ("remark", [f"call back at {n}" for n in INCOMES], "free text"),
        ("store_id", [11, 12, 13], "category, 3 levels"),
        ("area", ["01", "02", "10"], "category, 3 levels"),
        ("zip", ["35233"] * 99 + ["36106"] * 100 + ["3x233"], "category, 3 levels"),
        ("doors", ["2", "3", "4"] * 4 + ["5more"], "category, 4 levels"),
        ("part", [f"P{n}" for n in range(40)], "category, 40 levels"),
        ("plan", ["Pro", " pro ", "PRO", "None", "N/A"], "category, 2 levels"),
        ("market", ["NA", "EMEA", "APAC"], "category, 3 levels"),
        ("bit", pl.Series(["0", "1"] * 10, dtype=pl.Enum(["0", "1"])), "category, 2 levels"),
        ("ok", ["Yes", "no"], "boolean"),
        ("ok", [True, False, None], "boolean"),
        ("land", ["Norway", None], "constant, Norway"),
        ("rate", [0.25], "constant, 0.25"),
        ("day", ["2026-01-17"], "date"),
        ("day", ["17/01/2026", "02/01/2026"], "date, day first"),
        ("day", ["1/17/26 6:00 PM", "1/2/26 7:15 AM"], "date and time, month first"),
        ("order_date", [20260117, 20260201], "date"),
        ("at", ["18.00.00", "19.00.00"], "time of day"),
        ("nothing", ["", "?", None], "empty"),
        ("nothing", [float("nan")], "empty"),
        ("tags", [["a"], ["b"]], "ignored"),
    ],
)
def test_kinds(name, cells, description):
    assert infer(name, cells).describe() == description


def test_a_sampled_row_number_is_still_an_id():
    sampled = np.sort(RNG.choice(5_000_000, 20_000, replace=False))
    assert infer("n", pl.Series(sampled)).kind is Kind.ID


@pytest.mark.parametrize(
    ("cells", "hints", "kind"),
    [
        ([1, 2, 3], {"categorical": ("a",)}, Kind.CATEGORY),
        (["01", "02"], {"numeric": ("a",)}, Kind.NUMBER),
        (list(range(200)), {"numeric": ("a",)}, Kind.NUMBER),
        ([1, 2, 3], {"id": "a"}, Kind.ID),
        ([1, 2, 3], {"label": "a"}, Kind.LABEL),
        ([1, 2, 3], {"ignore": ("a",)}, Kind.IGNORED),
    ],
)
def test_hints_overrule(cells, hints, kind):
    assert infer("a", cells, **hints).kind is kind


@pytest.mark.parametrize("cell", [20260117, 46039, 1768608000, 1768608000000, "20260117"])
def test_numbers_that_are_said_to_be_dates(cell):
    assert infer("a", [cell], date=("a",)).format(0) == "2026-01-17"


@pytest.mark.parametrize(
    ("cells", "hints", "message"),
    [
        ([1, 2], {"ignore": ("Amont",)}, "Did you mean 'amount'"),
        ([1, 2], {"numeric": ("amount",), "date": ("amount",)}, "both --numeric and --date"),
        (["a", "b"], {"numeric": ("amount",)}, "no number"),
        (["1,234", "5,678"], {}, "'amount'.*'1,234'.*--decimal"),
        (["1.234", "987"], {}, "'amount'.*'1.234'.*--decimal"),
        (["01/02/2024", "03/04/2024"], {}, "'amount'.*'01/02/2024'.*--day-first"),
    ],
)
def test_what_cannot_be_settled_is_refused(cells, hints, message):
    with pytest.raises(ColumnError, match=message):
        infer("amount", cells, **hints)


@pytest.mark.parametrize(
    ("cells", "beside", "hints", "first"),
    [
        (["$1,234", "$5,678"], "a", {}, 1234),
        (["1,234", "987"], "a", {}, 1234),
        (["1.234", "5.678"], "a", {}, 1.234),
        (["1,234", "5,678"], "2,5", {}, 1.234),
        (["1.234", "5.678"], "2,5", {}, 1234),
        (["1,234", "5,678"], 2.5, {}, 1234),
        (["1,234", "5,678"], "a", {"decimal": ","}, 1.234),
        (["01/02/2024", "03/04/2024"], "25/12/2024", {}, "2024-02-01"),
        (["01/02/2024", "03/04/2024"], "12/25/2024", {}, "2024-01-02"),
        (["01.02.2024", "03.04.2024"], "a", {}, "2024-02-01"),
        (["01/02/2024", "03/04/2024"], "a", {"day_first": False}, "2024-01-02"),
    ],
)
def test_doubts_are_settled_by_the_rest_of_the_table(cells, beside, hints, first):
    frame = pl.DataFrame({"a": cells * 10, "b": [beside] * 20})
    schema = Schema.infer(frame, Hints(**hints))
    shown = schema.used[0].to_user(schema.parse(frame).values[0])[0]
    assert str(shown)[:10] == first if isinstance(first, str) else shown == pytest.approx(first)


def test_too_little_to_learn_from():
    with pytest.raises(ColumnError, match="1 sample "):
        Schema.infer(pl.DataFrame({"a": [1.5]}))
    with pytest.raises(ColumnError, match="No column can be learned from"):
        Schema.infer(pl.DataFrame({"id": range(50), "blank": None}))


def test_running_numbers_are_learned_from_if_there_is_nothing_else():
    def kinds(roles=None, **columns):
        frame = pl.DataFrame(columns)
        found = infer_columns(frame, roles or {}, (), Conventions(frame, Hints()))
        return [str(column.kind) for column in found]

    assert kinds(a=range(50), b=range(7, 57), id=range(50)) == ["number", "number", "id"]
    assert kinds({"a": "id"}, a=range(50), b=range(50)) == ["id", "number"]
    assert kinds(a=range(50), b=[0.5, 1.5] * 25) == ["id", "number"]
    assert kinds(a=[f"A{n}" for n in range(50)], b=[f"{n:04}" for n in range(50)]) == ["id", "id"]


def test_the_id_that_is_named_like_one_is_shown():
    frame = pl.DataFrame({"n": range(ROWS), "order_id": INCOMES, "income": INCOMES})
    assert Schema.infer(frame).id == "order_id"
    assert Schema.infer(frame, Hints(id="n")).id == "n"
