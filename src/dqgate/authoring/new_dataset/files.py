"""Writes a new dataset's suite and its entry in `dqgate.yaml`: both, or neither."""

import os
import shutil
from collections.abc import Mapping
from pathlib import Path

from dqgate.authoring.new_dataset.editing import with_dataset
from dqgate.errors import UsageError
from dqgate.reports.files import replacing, write_text
from dqgate.suite.resolve import PROJECT_FILE, built_in_names

PROJECT = Path(PROJECT_FILE)
_NEW_PROJECT = "store: .dqgate  # the evidence and the ledger; keep it out of version control\n"


def new_suite_path(name: str) -> Path:
    """Returns where a new dataset's suite goes."""
    path = Path("dq", "suites", f"{name}.yaml")
    # The file would take the place of that suite for each dataset that names it.
    hides_another = name in built_in_names() or path.with_suffix(".yml").exists()
    return path.with_stem(f"{name}_suggested") if hides_another and PROJECT.exists() else path


def project_with(name: str, settings: Mapping[str, str]) -> str:
    """Returns the text that `dqgate.yaml` has with the dataset. Raises `UsageError`."""
    try:
        text = PROJECT.read_bytes().decode() if os.path.lexists(PROJECT) else _NEW_PROJECT
    except OSError as error:
        raise UsageError(f"cannot read {PROJECT}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise UsageError(f"{PROJECT}: save it as plain text in UTF-8") from None
    return with_dataset(text, name, settings)


def write_both(name: str, settings: Mapping[str, str], suite: Path, suite_text: str) -> None:
    # Learning a suite takes a while, so both files are looked at again.
    project_text = project_with(name, settings)
    if os.path.lexists(suite):
        raise UsageError(f"{suite} is already there")
    write_text(suite, suite_text)
    try:
        project = PROJECT.resolve()  # A link stays a link.
        with replacing(project) as draft:
            draft.touch()
            if project.exists():  # The file may hold secrets, so its rights come before its text.
                shutil.copymode(project, draft)
            draft.write_bytes(project_text.encode())
    except BaseException:
        suite.unlink()
        raise
