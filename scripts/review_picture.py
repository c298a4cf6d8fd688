"""Writes docs/review.png: the review site's overview of the project of `dqgate demo`.

It needs Chromium, the `web` extra and the `services` dependency group.
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from playwright.sync_api import sync_playwright

from dqgate.demo import build
from picture import QUIET, forget_settings

PICTURE = Path(__file__).parents[1] / "docs" / "review.png"
SERVE = [sys.executable, "-m", "dqgate", "serve", "--port", "0", "--by", "risk-desk"]


def photograph(link: str) -> None:
    chromium = shutil.which("chromium") or sys.exit("chromium is not installed")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=QUIET)
        page = browser.new_page(viewport={"width": 1060, "height": 400})
        page.goto(link)
        page.screenshot(path=PICTURE, full_page=True)
        browser.close()


def main() -> None:
    forget_settings()
    with TemporaryDirectory() as work:
        project = build(Path(work, "demo")).folder
        environment = os.environ | {"XDG_STATE_HOME": work}  # The session is thrown away too.
        with subprocess.Popen(
            SERVE, cwd=project, env=environment, stdout=subprocess.PIPE, text=True
        ) as server:
            try:
                sign_in = next(line for line in server.stdout if "token=" in line)
                photograph(sign_in.split()[-1])
            finally:
                server.terminate()


if __name__ == "__main__":
    main()
