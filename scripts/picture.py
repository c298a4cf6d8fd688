"""Writes docs/report.png: the report on an invented batch, after four weeks of sound ones.

It needs Chromium and the `services` dependency group.
"""

import os
import shutil
import sys
from contextlib import chdir
from datetime import date, timedelta
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

from playwright.sync_api import sync_playwright

import dqgate
from dqgate.reports.html import render

PICTURE = Path(__file__).parents[1] / "docs" / "report.png"
QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
]
SUITE = """
suite_version: "2026-02-01"
checks:
  - {name: unique_key, params: {key: [order_id]}}
  - {name: not_null, params: {column: amount}}
  - {name: partition_matches, params: {column: day}}
  - {name: amount_positive, type: range, params: {column: amount, above: 0}}
  - {name: daily_revenue, type: anomaly, params: {sql: sum(amount)}}
  - {name: payment_mix, type: distribution_drift, params: {column: payment}}
"""
FIRST = date(2026, 1, 15)
DAYS = 29


def orders(day: date, broken: bool = False) -> str:
    """Returns a day's CSV. A broken one lacks most card payments, and has two negative amounts."""
    random = Random(day.toordinal())
    count = (1400 if day.weekday() > 4 else 2000) + 8 * (day - FIRST).days + random.randint(-60, 60)
    lines = ["order_id,day,country,payment,amount"]
    for index in range(count):
        [payment] = random.choices(["card", "wallet", "invoice", "voucher"], [55, 25, 15, 5])
        country = random.choice(["DE", "FR", "NL", "PL"])
        amount = random.lognormvariate(3.6, 0.5)
        if broken and index in (412, 1207):
            amount = -amount
        elif broken and payment == "card" and random.random() < 0.85:
            continue
        lines.append(f"{day:%m%d}-{index:04},{day},{country},{payment},{amount:.2f}")
    return "\n".join(lines) + "\n"


def forget_settings() -> None:
    """Removes dqgate's variables from the environment, so that no run lands in a real store."""
    for name in [name for name in os.environ if name.startswith("DQGATE_")]:
        del os.environ[name]


def report() -> str:
    """Runs every day's batch through a gate, and returns the page of the last."""
    forget_settings()
    with TemporaryDirectory() as folder, chdir(folder):
        Path("orders.yaml").write_text(SUITE)
        gate = dqgate.Gate()
        for age in range(DAYS):
            day = FIRST + timedelta(age)
            Path("orders.csv").write_text(orders(day, broken=age == DAYS - 1))
            run = gate.run("orders.csv", "orders.yaml", dataset="orders", as_of=day)
        return render(run.report, run)


def main() -> None:
    chromium = shutil.which("chromium") or sys.exit("chromium is not installed")
    html = report()
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=QUIET)
        page = browser.new_page(viewport={"width": 1060, "height": 800})
        page.set_content(html)
        # The picture ends before the list of checks, and so before the evidence with its paths.
        height = page.get_by_role("heading", name="All checks").bounding_box()["y"] - 8
        clip = {"x": 0, "y": 0, "width": 1060, "height": height}
        page.screenshot(path=PICTURE, full_page=True, clip=clip)
        browser.close()


if __name__ == "__main__":
    main()
