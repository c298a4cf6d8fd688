"""`--explain` shows no value that the suite does not hold, however an engine quotes it."""

import pytest

from dqgate.evaluation.masking.queries import masked_query

KNOWN = {"0", "1", "price", "open"}


@pytest.mark.parametrize(
    ("sql", "shown"),
    [
        ("SELECT \"price\" FROM t WHERE s = 'open'\nGROUP  BY 1", None),
        ("a = 'ann' OR a = 'open ann'", "a = '***' OR a = '***'"),
        ("a = 'o''neil' AND b = ''", "a = '***' AND b = ''"),
        ('"ann" + "an""n"', '"***" + "***"'),
        ("`ann's` + `price`", "`***` + `price`"),
        ("a IN (42, -4.25, .75, 4e-07, 4_200)", "a IN (***, -***, .***, ***, ***)"),
        ("a IN (4.5D, 42L, 4.5BD, 0x4F)", "a IN (***, ***, ***, ***)"),
        ("a = $$ann$$ OR a = $t$ann's$t$", "a = *** OR a = ***"),
        ("a = E'ann' OR a = X'4F'", "a = *** OR a = X'***'"),
        ("a /* ann's */ = 'bob'", "a***= '***'"),
        ("SHOW x 'ann'", "SHOW x '***'"),
        ("c7 = $1 AND t.c8::DATE > DATE '2026-02-12'", "c7 = $1 AND t.c8::DATE > DATE '***'"),
    ],
)
def test_only_known_values_are_shown(sql, shown):
    assert masked_query(sql, KNOWN) == (shown or sql)


@pytest.mark.parametrize(
    "sql", ["a = 'ann", 'a = "ann', "a = `ann", r"a = 'x\' ann '", r'a = "x\" ann "', "a /* ann"]
)
def test_a_query_whose_quotes_are_in_doubt_is_withheld(sql):
    assert masked_query(sql, KNOWN) == "-- a query is withheld, as it may hold sensitive data"
