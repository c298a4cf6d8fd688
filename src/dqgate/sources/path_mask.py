"""Masks the values of sensitive columns in paths: `key=value` folders and `from_path` values."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from urllib.parse import unquote

from dqgate.checks.params import compiled_pattern
from dqgate.columns import loose
from dqgate.sources.inference.sensitivity import marked, marked_names
from dqgate.sources.path_values import folder_values
from dqgate.storage.location import Location
from dqgate.suite.reading import Reading
from dqgate.wording import printable

_MASK = "***"
_NO_MATCH = "(?!)"
_FOLDER = re.compile(r"([^/\s=]+)=[^/\n]*(?=/)")
_SHORTEST_WORD = 4  # a shorter folder name is masked only beside a slash, or "1 row" would be too


class PathMask:
    """A function from a text to that text without the sensitive parts of these paths.

    `files` are the data's files, and `given` the paths that the caller gave, which may be folders
    or patterns. With `named`, the loose names that the suite uses, folders of other keys are masked
    too, since they may hold a marked column that was not found.
    """

    def __init__(
        self,
        readings: Iterable[Reading],
        files: Sequence[Location],
        given: Sequence[Location] = (),
        named: Collection[str] | None = None,
    ) -> None:
        marks = [mark for reading in readings for mark in marked(reading.columns).items()]
        self._marked_keys = {key for name, spec in marks for key in marked_names({name: spec})}
        folder_keys = {loose(key) for file in files for key in folder_values(file)}
        all_found_in_paths = all(
            spec.from_path or folder_keys & marked_names({name: spec}) for name, spec in marks
        )
        self._harmless_keys = None if all_found_in_paths else named

        patterns = [spec.from_path for _, spec in marks if spec.from_path]
        # This maps each file or folder name that holds a secret to what is shown for it.
        self._shown: dict[str, str] = {}
        for path in given:
            self._shown |= self._masked_parts(path, patterns, is_file=False)
        for path in files:
            self._shown |= self._masked_parts(path, patterns, is_file=True)
        self._shown |= {printable(part): shown for part, shown in self._shown.items()}
        longest_first = sorted(self._shown, key=len, reverse=True)
        self._secret_part = re.compile("|".join(map(_as_a_part, longest_first)) or _NO_MATCH)

    def __call__(self, text: str) -> str:
        text = self._secret_part.sub(lambda found: self._shown[found[0]], text)
        return _FOLDER.sub(self._without_a_marked_value, text)

    def _without_a_marked_value(self, folder: re.Match[str]) -> str:
        key = folder[1]
        return f"{key}={_MASK}" if loose(unquote(key)) in self._marked_keys else folder[0]

    def _is_secret_key(self, key: str) -> bool:
        if key in self._marked_keys:
            return True
        if self._harmless_keys is None:
            return False
        return key not in self._harmless_keys and key != "asofdate"

    def _masked_parts(
        self, path: Location, patterns: list[str], is_file: bool
    ) -> Iterator[tuple[str, str]]:
        """Yields each folder or file name that holds a secret, with what to show instead."""
        values = [value for regex in patterns for value in _values_in(path, regex, is_file)]
        for part in path.absolute().parts[1:]:
            shown = part
            for value in sorted(values, key=len, reverse=True):
                shown = shown.replace(value, _MASK)
            key, equals, _ = unquote(part).partition("=")
            if equals and self._is_secret_key(loose(key)):
                shown = f"{key}={_MASK}"
            if shown != part:
                yield part, shown


def _values_in(path: Location, regex: str, is_file: bool) -> list[str]:
    """Returns what `from_path` takes from a path or, if a file does not match, where it looks."""
    search = compiled_pattern(regex).search
    whole = path.absolute().as_posix() + ("" if is_file else "/")
    found = search(path.name.encode(errors="replace")) or search(whole.encode(errors="replace"))
    if found:
        values = str(found[1] or b"", errors="replace").split("/")
    elif not is_file:
        values = []
    elif "/" in regex:
        values = [path.path.stem, path.parent.name]
    else:
        values = [path.path.stem]
    return [value for value in values if value]


def _as_a_part(part: str) -> str:
    """Returns a pattern that finds a folder or file name in a text."""
    name = re.escape(part)
    if len(part) >= _SHORTEST_WORD or "=" in part:
        return rf"(?<!\w){name}(?!\w)"
    return rf"(?<=/){name}(?!\w)|(?<!\w){name}(?=/)|\A{name}\Z"
