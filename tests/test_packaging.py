"""Installed outside the checkout, with no extra, it runs the main job and the demo."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from support import ROOT, program

pytestmark = pytest.mark.long


def call(*command):
    subprocess.run(command, check=True)


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_a_clean_install_gives_a_verdict(origin):
    uv, git = program("uv", ROOT / ".tools/bin"), program("git")
    shutil.copytree(ROOT / "src", "project/src")
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, "project")
    if origin == "wheel":
        call(uv, "build", "--quiet", "project", "--out-dir", "dist")
        [requirement] = Path("dist").glob("*.whl")
    else:
        who = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
        for command in (["init", "-q"], ["add", "."], ["commit", "-qm", "all"]):
            call(git, "-C", "project", *who, *command)
        requirement = f"git+{Path('project').absolute().as_uri()}"
    call(uv, "venv", "--quiet", "--python", sys.executable, "env")
    call(uv, "pip", "install", "-q", "--python", "env", "-c", ROOT / "constraints.txt", requirement)
    shutil.rmtree("project")
    data = ROOT / "examples/prices/2026-02-12.csv"
    done = subprocess.run(
        ["env/bin/dqgate", "check", data, "--suite", "eod_history"], capture_output=True, text=True
    )
    assert (done.returncode, "close=-3.2" in done.stdout) == (1, True), done.stderr
    if origin == "wheel":
        check_the_demo(Path("env/bin/dqgate").absolute())


def check_the_demo(dqgate):
    """The demo's settings and suites are in the wheel, and it says which extra `serve` needs."""
    done = subprocess.run([dqgate, "demo"], capture_output=True, text=True)
    assert (done.returncode, "pip install '.[web]'" in done.stdout) == (0, True), done.stderr
    status = subprocess.run([dqgate, "status"], cwd="dqgate-demo", capture_output=True, text=True)
    assert status.stdout.count("session_present") == 24
