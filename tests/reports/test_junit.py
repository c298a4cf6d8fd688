"""CI servers know a test by its class name and name, and keep one of those that share both."""

from xml.etree import ElementTree

import dqgate
from dqgate.reports import junit
from gating import SUITE, batch, run


def class_name(report):
    cases = ElementTree.fromstring(junit.render(report)).iter("testcase")
    (name,) = {case.get("classname") for case in cases}
    return name


def test_each_part_has_tests_of_its_own_on_every_day():
    gate = dqgate.Gate()
    names = [
        class_name(run(gate, as_of=day, part=part).report)
        for day in ("2026-02-11", "2026-02-12")
        for part in ("BRK.B", "BRK_B", None)
    ]
    assert names == ["eod BRK/B", "eod BRK_B", "eod"] * 2


def test_a_check_has_the_same_tests_each_day_and_others_for_other_data():
    def of(path, **keywords):
        return class_name(dqgate.check(batch(name=path), SUITE, **keywords))

    today = of("us/2026-02-12.csv")
    assert today == of("us/2026-02-11.csv") and "." not in today
    assert of("us/p_20260211.csv") == of("us/p_20260212.csv")
    assert today not in (of("eu/2026-02-12.csv"), of("us/2026-02-12.csv", where="close > 0"))
