"""Which characters of a sample's value print as themselves, and which as escapes."""

import json

import pytest

import dqgate
from dqgate.quality_metrics import detect_distribution_drift
from dqgate.reports.phrases import row_text, value_text
from support import csv, rule, suite, write

PERSIAN = "\u0645\u06cc\u200c\u0631\u0648\u0645"
FAMILY = "\U0001f468\u200d\U0001f469\u200d\U0001f467"
RAINBOW_FLAG = "\U0001f3f3\ufe0f\u200d\U0001f308"
SCOTLAND = "\U0001f3f4\U000e0067\U000e0062\U000e0073\U000e0063\U000e0074\U000e007f"
HINDI = "\u0915\u094d\u200d\u0937"


@pytest.mark.parametrize("word", [PERSIAN, FAMILY, RAINBOW_FLAG, SCOTLAND, HINDI, "1\ufe0f\u20e3"])
def test_a_joiner_that_belongs_to_a_word_or_an_emoji_prints_as_itself(word):
    assert value_text(word) == word
    assert value_text(f"{word} x") == f"'{word} x'"
    assert row_text({"a": word}, quoted=["a"]) == f"a='{word}'"


@pytest.mark.parametrize(
    ("value", "shown"),
    [
        ("O\u200cK", r"'O\u200cK'"),
        ("OK\u200d", r"'OK\u200d'"),
        ("\ufeffOK", r"'\ufeffOK'"),
        ("O\xadK", r"'O\xadK'"),
        ("OK\ufe0f", r"'OK\ufe0f'"),
        ("OK\u3164", r"'OK\u3164'"),
        ("\u202eKO", r"'\u202eKO'"),
        ("OK\u200f", r"'OK\u200f'"),
        (f"{PERSIAN}\u200c", rf"'{PERSIAN}\u200c'"),
        (f"{FAMILY}\u200d", rf"'{FAMILY}\u200d'"),
    ],
)
def test_a_character_that_would_hide_a_fault_is_escaped(value, shown):
    assert value_text(value) == shown


@pytest.mark.parametrize("text", ["", "a b", "it's so", "'\" \\", "a\tb\r\n", "a\xa0b", "é \x00"])
def test_other_text_is_quoted_as_python_does(text):
    assert value_text(text) == repr(text)


@pytest.mark.parametrize("word", [PERSIAN, FAMILY])
def test_the_monitor_names_new_and_lost_values_as_they_are_written(word):
    def message(store, before, now):
        gate, checks = dqgate.Gate(store), suite(rule("monitor"))
        for day in range(1, 17):
            rows = [{"kind": kind} for kind in (before if day < 16 else now)] * 100
            made = gate.run(rows, checks, dataset="d", as_of=f"2026-02-{day:02}")
        return made.report["monitor"].message

    # The other values have the same characters, so that only this one stands out.
    others = [f"{word} {letter}" for letter in "abc"]
    value = f"{word} d"
    assert f"('{value}')" in message("new", others, [*others, value])
    assert f"that are '{value}'" in message("lost", [*others, value], others)


def test_prove_names_values_as_they_are_written(cli):
    rows = [f"{number},{kind}" for number in range(20) for kind in (PERSIAN, FAMILY)]
    checks = suite(rule("allowed_values", column="kind", values=[PERSIAN, FAMILY]))
    data = csv(" / ".join(["id,kind", *rows]))
    shown = cli("prove", data, "--suite", write("s.json", json.dumps(checks, ensure_ascii=False)))
    assert PERSIAN in shown.out or FAMILY in shown.out
    assert "\\u200" not in shown.out


def test_an_error_names_a_value_among_numbers_as_it_is_written():
    with pytest.raises(dqgate.UsageError, match=f"such as '{PERSIAN}'"):
        detect_distribution_drift([*range(50), PERSIAN], list(range(50)))
