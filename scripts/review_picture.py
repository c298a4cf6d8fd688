"""Writes docs/review.png: the review site's overview of four weeks of invented batches.

It needs Chromium, the `web` extra and the `services` dependency group.
"""

import os
import shutil
import socket
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import chdir, contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

import uvicorn
from playwright.sync_api import sync_playwright

import dqgate
from dqgate.gate.service import GateService
from dqgate.web.access import Access
from dqgate.web.app import create_app
from picture import QUIET, SUITE, forget_settings, orders

PICTURE = Path(__file__).parents[1] / "docs" / "review.png"
PROJECT = """
datasets:
  orders: {suite: orders.yaml, cadence: daily, owner: payments, publish_to: lake/orders}
  refunds: {suite: orders.yaml, cadence: weekdays}
  settlements: {suite: orders.yaml, cadence: weekly on Monday}
"""
COVERAGE = "  - {name: coverage_drop, params: {column: country}}\n"


def record() -> None:
    """Records the invented runs in a store in the working directory."""
    forget_settings()
    Path("orders.yaml").write_text(SUITE + COVERAGE)
    Path("dqgate.yaml").write_text(PROJECT)
    gate = dqgate.Gate()
    today = datetime.now(UTC).date()
    days = [today - timedelta(age) for age in range(27, 0, -1)]
    # Each letter is one batch: it passes (p), warns (w), fails (f), is approved (a) or missing (m).
    outcomes = {
        "orders": (days, "ppppppppppppppapppppwpppppf"),
        "refunds": ([day for day in days if day.weekday() < 5], "pppppmppppwppppfpppp"),
        "settlements": ([day for day in days if day.weekday() == 0], "pppp"),
    }
    for dataset, (dates, letters) in outcomes.items():
        for day, letter in zip(dates, letters, strict=False):
            if letter == "m":
                continue
            text = orders(day, broken=letter in "fa")
            Path("batch.csv").write_text(text.replace(",PL,", ",DE,") if letter == "w" else text)
            run = gate.run("batch.csv", dataset=dataset, as_of=day)
            if letter == "a" and not run:
                gate.approve(run.gate_id, "The negative amounts are chargebacks.", by="payments")


@contextmanager
def served() -> Iterator[str]:
    """Serves the review site on loopback, and yields its sign-in link."""
    access = Access(token=os.urandom(16).hex(), name="payments")
    server = uvicorn.Server(uvicorn.Config(create_app(GateService(), access), log_level="error"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            while thread.is_alive() and not server.started:
                time.sleep(0.01)
            yield f"http://127.0.0.1:{listener.getsockname()[1]}/?token={access.token}"
        finally:
            server.should_exit = True
            thread.join()


def main() -> None:
    chromium = shutil.which("chromium") or sys.exit("chromium is not installed")
    with TemporaryDirectory() as folder, chdir(folder):
        record()
        with served() as link, sync_playwright() as playwright:
            browser = playwright.chromium.launch(executable_path=chromium, args=QUIET)
            page = browser.new_page(viewport={"width": 1060, "height": 400})
            page.goto(link)
            page.screenshot(path=PICTURE, full_page=True)
            browser.close()


if __name__ == "__main__":
    main()
