"""Faults for benchmarks/suggest_accuracy.py, made in the data itself.

The kinds and degrees of PAPER follow Auto-Validate-by-History (Tu et al., KDD 2023). `suggest`
imports none of this.
"""

import string

import numpy as np
import pandas as pd


def numbers(frame):
    return [c for c in frame if pd.api.types.is_numeric_dtype(frame[c]) and frame[c].notna().any()]


def dates(frame):
    first = {c: frame[c].dropna().astype(str).head(1) for c in frame if c not in numbers(frame)}
    return [c for c, value in first.items() if value.str.match(r"\d{4}-\d\d-\d\d").any()]


def texts(frame):
    others = {*numbers(frame), *dates(frame)}
    return [c for c in frame if c not in others and frame[c].notna().any()]


def some_rows(frame, share, rng):
    return rng.permutation(len(frame)) < max(1, round(share * len(frame)))


def on_values(columns, change):
    """Changes a share of the values of one column, which is chosen at random."""

    def fault(frame, share, rng):
        if not (names := columns(frame)):
            return None
        name = rng.choice(names)
        values = frame[name].astype(object)
        hit = some_rows(frame, share, rng) & values.notna()
        values[hit] = [change(value, rng) for value in values[hit]]
        return frame.assign(**{name: values})

    return fault


def on_characters(change):
    """Changes each character of one text column with a given chance."""

    def fault(frame, chance, rng):
        def garble(text, rng):
            return "".join(change(c, rng) if rng.random() < chance else c for c in text)

        return on_values(texts, garble)(frame, 1, rng)

    return fault


def alike(character, rng):
    for kind in (string.digits, string.ascii_lowercase, string.ascii_uppercase):
        if character in kind:
            return kind[rng.integers(len(kind))]
    return character


def inserted(character, rng):
    return character + (string.ascii_lowercase + string.digits)[rng.integers(36)]


def neighbour(frame, share, rng):
    kinds = [names for names in (numbers(frame), texts(frame)) if len(names) > 1]
    if not (pairs := [(names[i], names[i - 1]) for names in kinds for i in range(len(names))]):
        return None
    name, other = pairs[rng.integers(len(pairs))]
    hit = some_rows(frame, share, rng)
    return frame.assign(**{name: frame[name].astype(object).mask(hit, frame[other].astype(object))})


def unit(frame, factor, rng):
    return on_values(numbers, lambda value, _: value * factor)(frame, 1, rng)


def volume(frame, factor, rng):
    return frame.sample(max(1, round(factor * len(frame))), replace=factor > 1, random_state=rng)


def biased(frame, share, rng):
    ordered = frame.sort_values(rng.choice(numbers(frame)), ascending=bool(rng.integers(2)))
    return ordered.head(max(1, round(share * len(frame))))


def repeated(frame, share, rng):
    return pd.concat([frame, frame[some_rows(frame, share, rng)]], ignore_index=True)


def stuck(frame, _, rng):
    name = rng.choice([c for c in frame if frame[c].nunique() > 1])
    return frame.assign(**{name: frame[name].dropna().iloc[0]})


def other_date(frame, days, rng):
    def move(text, _):
        return str(np.datetime64(text[:10]) + days) + text[10:]

    return on_values(dates, move)(frame, 1, rng)


PAPER = {
    "a neighbouring column's values": (neighbour, (0.01, 0.1, 1)),
    "change of unit": (unit, (10, 100, 1000)),
    "change of case": (on_values(texts, lambda text, _: text.swapcase()), (0.01, 0.1, 1)),
    "more nulls": (on_values(list, lambda *_: None), (0.01, 0.5, 1)),
    "change of volume": (volume, (0.1, 0.5, 2, 10)),
    "biased sample": (biased, (0.1, 0.5)),
    "changed characters": (on_characters(alike), (0.01, 0.1, 1)),
    "inserted characters": (on_characters(inserted), (0.1, 0.5)),
    "deleted characters": (on_characters(lambda *_: ""), (0.1, 0.5)),
    "padding": (
        on_values(texts, lambda text, rng: f" {text}" if rng.integers(2) else f"{text} "),
        (0.1, 0.5, 1),
    ),
}
OTHERS = {
    "repeated rows": (repeated, (0.01, 0.1)),
    "negated numbers": (on_values(numbers, lambda value, _: -value), (0.1, 1)),
    "999999999 for a number": (on_values(numbers, lambda *_: 999_999_999), (0.01, 0.1)),
    "a stuck column": (stuck, (1,)),
    "stale or future dates": (other_date, (-7, 365)),
}
FAULTS = PAPER | OTHERS
