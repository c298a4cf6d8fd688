"""What the tests of sensitive columns share: planted secrets, and a search of every output."""

import json
from pathlib import Path

import dqgate
from dqgate.reports.files import write_report
from support import csv, rule, suite, write

SECRETS = ["731946285", "864207531"]
MARKED = {"ssn": {"sensitive": True}}
PEOPLE = f"id,name,ssn / 1,ann,{SECRETS[0]} / 2,bob,{SECRETS[1]}"
FORMATS = ("json", "html", "md", "xml")


def leaks(*texts):
    """The secrets that are in any of the texts, even in part or with thousands marks."""
    whole = "".join(map(str, texts)).replace(",", "")
    return [secret for secret in SECRETS if secret[:6] in whole or secret[-6:] in whole]


def rendered(report):
    """The report for a terminal, and in each file format."""
    for suffix in FORMATS:
        write_report(report, Path(f"report.{suffix}"))
    return str(report) + "".join(Path(f"report.{suffix}").read_text() for suffix in FORMATS)


def evidence(*but):
    """The text of what the store keeps on its runs, other than the data itself."""
    files = [*Path(".dqgate/runs").rglob("*.*"), *Path(".dqgate").glob("ledger*")]
    assert files
    return "".join(
        file.read_text("latin-1") for file in files if file.is_file() and file.name not in but
    )


def suite_file(*checks, **settings):
    return write("suite.yaml", json.dumps(suite(*checks, **{"columns": MARKED} | settings)))


def samples_of(sql, **keywords):
    """The samples of a query on the people, none of which may hold a secret."""
    checks = suite(rule("query", sql=sql), columns=MARKED)
    report = dqgate.check(csv(PEOPLE), checks, **keywords)
    assert report["query"].outcome == "failed", report["query"].message
    assert not leaks(report.to_json())
    return report["query"].details["samples"]
