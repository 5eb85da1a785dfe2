"""Each part of a model under its stored name, with its class and its stored fields."""

from whyodd.saved.parts import numbers, records, verdicts

PARTS = records.PARTS | numbers.PARTS | verdicts.PARTS
