"""Traces a suite to the git commit that holds it."""

import subprocess
from pathlib import Path

from dqgate.suite.model import Suite


def git_commit(suite: Suite) -> str | None:
    """Returns the checkout's commit, with `-dirty` if the suite's files differ from it.

    Returns None for a suite that is not in a checkout, or if git fails.
    """
    if not suite._files:
        return None
    folder = suite._files[0].parent
    root = next((one for one in (folder, *folder.parents) if (one / ".git").exists()), None)
    if root is None:
        return None
    files = [str(file) for file in suite._files if file.is_relative_to(root)]
    try:
        commit = _git(root, "rev-parse", "HEAD")
        changed = _git(root, "status", "--porcelain", "--ignored", "--", *files)
    except (OSError, subprocess.SubprocessError):
        return None
    return f"{commit}-dirty" if changed else commit


def _git(root: Path, *arguments: str) -> str:
    command = ["git", "--no-optional-locks", "--literal-pathspecs", *arguments]
    done = subprocess.run(command, cwd=root, capture_output=True, text=True, check=True, timeout=5)
    return done.stdout.strip()
