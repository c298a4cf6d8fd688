"""Finds the file of a suite by its name: a path, a suite of the project or a built-in one."""

import os
from pathlib import Path
from typing import NamedTuple

from dqgate.errors import Place, SuiteError
from dqgate.wording import closest

PROJECT_FILE = "dqgate.yaml"
_BUILT_IN = Path(__file__).with_name("builtin")
_PREFIX = "builtin:"


class SuiteFile(NamedTuple):
    path: Path
    label: str  # its name in reports and errors

    @property
    def is_built_in(self) -> bool:
        return self.path.parent == _BUILT_IN


def project_root() -> Path:
    """Returns the nearest folder with a `dqgate.yaml`, or else the working directory."""
    here = Path.cwd()
    for folder in (here, *here.parents):
        if (folder / PROJECT_FILE).is_file():
            return folder
    return here


def built_in_names() -> list[str]:
    return sorted(path.stem for path in _BUILT_IN.glob("*.yaml"))


def find(name: str, extended_by: SuiteFile | None = None, place: Place | None = None) -> SuiteFile:
    """Returns the suite of this name, or raises `SuiteError`.

    For the value of `extends`, `extended_by` is the file that holds it and `place` its line.
    """
    if not _can_name_a_file(name):
        raise SuiteError(f"{name!r} has a character that no file name can have; remove it", place)
    project_suites = project_root() / "dq" / "suites"
    if not name.startswith(_PREFIX):
        for path in filter(os.path.isfile, _candidates(name, extended_by, project_suites)):
            # dq/suites/eod_prices.yaml may extend `eod_prices`, and then means the built-in one.
            is_itself = extended_by and path.resolve() == extended_by.path.resolve()
            if not (is_itself and name in built_in_names()):
                return SuiteFile(path, name if path == Path(name) else os.path.relpath(path))
    short = name.removeprefix(_PREFIX)
    if short in built_in_names():
        return SuiteFile(_BUILT_IN / f"{short}.yaml", _PREFIX + short)
    if Path(name).suffix or os.sep in name:
        raise SuiteError(f"no such suite file: {name}", place)
    known = [*built_in_names(), *(path.stem for path in project_suites.glob("*.y*ml"))]
    raise SuiteError(f"no suite named {name!r}. {closest(short, known)}", place)


def _can_name_a_file(name: str) -> bool:
    try:
        return b"\0" not in os.fsencode(name)
    except UnicodeEncodeError:
        return False


def _candidates(name: str, extended_by: SuiteFile | None, project_suites: Path) -> list[Path]:
    """Returns the paths that a name may stand for, in the order in which they are tried."""
    if extended_by:
        folder = extended_by.path.parent
        paths = [folder / os.path.expanduser(name), folder / f"{name}.yaml"]
        # A suite in another checkout, as `backtest --against` takes one, has its parents there.
        for above in (folder, *folder.parents):
            if above.parts[-2:] == ("dq", "suites"):
                paths += [above / f"{name}.yaml", above / f"{name}.yml"]
                break
    else:
        paths = [Path(os.path.expanduser(name))]
    return [*paths, project_suites / f"{name}.yaml", project_suites / f"{name}.yml"]
