"""Format 1 as format 2. Every weight is kept; tails become curves, and rules get their nats."""

from typing import Any

import numpy as np

from whyodd.checks.rules import IMPOSSIBLE
from whyodd.columns.quantities import PLAUSIBLE_DRIFT
from whyodd.context.quantiles import QUANTILES
from whyodd.distributions.curves import knot_offsets

Part = dict[str, Any]
Arrays = dict[str, np.ndarray]

_RULE_NATS = 6 * np.log(10)  # a broken rule added 6 to the score
_SLOTS = ("column", "first", "last", "knot", "peak", "rise", "fall")


def from_format_1(old: Part, arrays: Arrays) -> Part:
    columns = [_column(column) for column in old["schema"]["columns"]]
    used = [c for c in columns if c["kind"] not in ("id", "text", "empty", "ignored", "label")]
    calibrations = [_part("calibration", **fields) for fields in old["calibrations"]]
    quantiles = np.full((len(used), QUANTILES), np.nan, np.float32)
    if old["method"] == "default":
        checks = [*_formulas(_under("formulas", arrays)), *_default_checks(arrays)]
        combiner = _combiner(calibrations, _under("blend", arrays))
        is_number = ~arrays["margins/is_category"][: len(used), 0]
        quantiles[is_number] = arrays["margins/grid"][: len(used)][is_number]
    else:
        checks = [_published(old["method"], old["parameters"], arrays)]
        combiner = _part("combiner", calibrations={"error": calibrations[0]})
    return _part(
        "model",
        **{
            name: old[name]
            for name in ("method", "parameters", "named_columns", "rows", "flagged_share")
        },
        schema=_part("schema", columns=columns, id=old["schema"]["id"]),
        checks=[_rules(**old["rules"]), *checks],
        combiner=combiner,
        quantiles=quantiles,
        strays=np.zeros(0, np.uint64),
    )


def _part(name: str, /, **fields: Any) -> Part:
    return {"$part": name, **fields}


def _under(group: str, arrays: Arrays, separator: str = "/") -> Arrays:
    prefix = group + separator
    return {name.removeprefix(prefix): a for name, a in arrays.items() if name.startswith(prefix)}


def _column(old: Part) -> Part:
    fields = dict(old)
    reader = fields.pop("reader")
    if reader == "number":
        fields["style"] = _part("style", **old["style"])
    if reader == "date":
        fields["drift"] = max(PLAUSIBLE_DRIFT, old["end"] - old["start"])
    return _part("column" if reader == "none" else reader, **fields)


def _rules(readable: list[bool], filled: list[bool], usual: list[list[float] | None]) -> Part:
    none = np.zeros(len(usual), np.float32)
    return _part(
        "rules",
        garbled=none + np.where(readable, IMPOSSIBLE, 0),
        blank=none + np.where(filled, _RULE_NATS, 0),
        new=_RULE_NATS,
        exception=none + [_RULE_NATS * bool(bounds) for bounds in usual],
        last=none + [bounds[1] if bounds else 0 for bounds in usual],
        negative=none,
        floor=none,
    )


def _default_checks(arrays: Arrays) -> list[Part]:
    curves = _curves(_under("margins/tails", arrays))
    curves["by_level"] = arrays["margins/is_category"]
    shares = arrays["margins/grid"][curves["by_level"][:, 0]]
    levels = np.minimum(np.arange(curves["nats"].shape[1]), shares.shape[1] - 1)
    curves["nats"][curves["by_level"][:, 0]] = np.log(shares.max(1, keepdims=True) / shares)[
        :, levels
    ]

    old = _under("wiring", arrays)
    wiring = _part(
        "wiring",
        slots=_part("slots", **{name: old[name] for name in _SLOTS}),
        parent_mask=old["heard"],
        dropout=old["dropped"],
        **{name: old[name] for name in ("parents", "prior", "slots_of")},
    )
    folds = sorted({name.partition("/")[0] for name in _under("folds", arrays)})
    networks = [_under(f"folds/{fold}/columns", arrays) for fold in folds]

    def prototypes(group: str) -> Part:
        points, usual = arrays[f"{group}/prototypes"], arrays[f"{group}/usual"]
        return _part("prototypes", points=points, usual_errors=usual)

    features = _part("features", **_under("features", arrays))
    crowd = _part("crowd", features=features, prototypes=prototypes("rows"))
    if old := _under("whitening", arrays):
        whitening = _part("whitening", axes=old["axes"], extra_gains=old["gains"], gain=old["gain"])
        crowd |= {"whitening": whitening, "whitened": prototypes("whitened_rows")}
    return [
        _part("margins", curves=curves),
        _part("column_autoencoder", wiring=wiring, networks=networks),
        _part("row_autoencoder", crowd=crowd, typical=float(arrays["blend/typical"])),
    ]


def _formulas(old: Arrays) -> list[Part]:
    """Terms were numbered first by the columns' values, and then by their logarithms."""
    width, results = len(old["terms"]), np.flatnonzero(old["factors"][:, 0, 0])
    tails = {name: array[..., results, :] for name, array in _under("tails", old).items()}
    curves, formulas = _curves(tails), []
    knots = curves["centre"] + curves["unit"] * knot_offsets()
    for place, column in enumerate(results):
        factors = old["factors"][column, :, 0]
        terms, usual = old["terms"][column][factors != 0], knots[place][curves["nats"][place] < 4.5]
        formulas.append(
            _part(
                "formula",
                columns=terms % width,
                factors=factors[factors != 0],
                zeros=old["zero"][terms % width, 0] if terms[0] >= width else None,
                low=float(usual[0]),
                high=float(usual[-1]),
            )
        )
    return [_part("formulas", formulas=formulas, curves=curves)] if formulas else []


def _curves(tails: Arrays) -> Part:
    """Each side of the centre had a line up to a knee, and a generalised Pareto tail past it."""
    unit = tails["knee"].min(0)
    offsets = unit * knot_offsets()
    knee, offset, scale, shape = (
        np.where(offsets > 0, tails[name][1], tails[name][0])
        for name in ("knee", "offset", "scale", "shape")
    )
    inner = (offset + np.log(2)) * np.minimum(np.abs(offsets) / knee, 1)
    outer = np.log1p(shape * np.maximum(np.abs(offsets) - knee, 0) / scale) / shape
    none = np.zeros_like(unit)
    return _part(
        "curves",
        zero=none,
        knee=none,
        centre=tails["centre"],
        unit=unit,
        by_level=none > 0,
        nats=(inner + outer).astype(np.float32),
    )


def _combiner(calibrations: list[Part], blend: Arrays) -> Part:
    by_name = dict(zip(("rank", "surprise", "extreme", "rarity"), calibrations, strict=True))
    # The shares of the false alarms were applied afterwards.
    for name, calibration in by_name.items():
        calibration["log_odds"] = [
            odds + np.log(0.25 if name == "rank" else 0.7) for odds in calibration["log_odds"]
        ]
    return _part(
        "combiner",
        calibrations=by_name | {"miss": by_name["extreme"]},
        blend=_part(
            "blend",
            usual_conflict=float(blend["floor"]),
            conflict_weight=float(blend["weight"]),
        ),
    )


def _published(method: str, parameters: Part, arrays: Arrays) -> Part:
    if method == "hics":
        return _part("local_outliers", weights=arrays)
    return _part(
        "reconstruction",
        method=method,
        encoding=_part("encoding", **_under("encoding", arrays, ".")),
        weights={name: a for name, a in arrays.items() if not name.startswith("encoding.")},
        activation=parameters.get("activation", ""),
        bounded=parameters.get("scaling", "standard") != "standard",
    )
