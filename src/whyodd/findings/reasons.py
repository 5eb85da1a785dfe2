"""Faults as plain sentences, in the user's units."""

from collections.abc import Callable, Sequence

from whyodd.checks.check import Expectation
from whyodd.columns import Column
from whyodd.columns.hints import listed
from whyodd.columns.spelling import quote
from whyodd.findings.faults import Fault

NONE = "no one cell stands out"
MOST_CHOICES = 4


def expectation(column: Column, fault: Fault, value: float, cell: object) -> str | None:
    """What should have stood in the `cell`: "$28 to $58", or "Oslo or Bergen"."""
    if fault.expected is None:
        return None
    if fault.expected.words:
        return quote(fault.expected.words, 120)
    ranges = fault.expected.ranges
    if ranges and column.is_private:  # the likelier levels stand for other people
        return "a usual value" if fault.expected.kind == "new" else None
    choices = list(dict.fromkeys(column.format_range(*ends, value, cell) for ends in ranges))
    if len(choices) > MOST_CHOICES:
        return f"a usual value, such as {listed(choices[:2], 'or')}"
    return listed(choices, "or") if choices else None


def condition(columns: Sequence[Column], fault: Fault, shown: Callable[[int], str]) -> str | None:
    """What the expectation rests on: "plan is basic and region is north"."""
    facts = [f"{columns[column].name} is {shown(column)}" for column in fault.given]
    return listed(facts, "and") if facts else None


def sentence(fault: Fault, name: str, value: str, expected: str | None, given: str | None) -> str:
    expectation = fault.expected or Expectation()
    if expectation.statement:
        return expectation.statement
    if expected is None:
        beside = f"when {given}" if given else "beside the rest of the row"
        return f"{name} is {value}, unusual {beside}"
    said = f"{name} is {value}; expected {expected}" + (f" when {given}" if given else "")
    said += f", {expectation.grounds}" if expectation.grounds else ""
    is_news = expectation.suggested not in (None, expected, expectation.words)
    return said + f"; perhaps {expectation.suggested}" * is_news
