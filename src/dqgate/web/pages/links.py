"""The addresses of pages that other pages link to."""

from dataclasses import dataclass
from urllib.parse import urlencode


def url(path: str, **parameters: str | None) -> str:
    """Returns an address with those of the parameters that have a value."""
    query = urlencode({name: value for name, value in parameters.items() if value})
    return f"{path}?{query}" if query else path


@dataclass(frozen=True)
class DatasetLinks:
    """The pages of one dataset, or of one of its parts."""

    dataset: str
    part: str = ""

    def check(self, name: str) -> str:
        """Returns the page with a check's history."""
        return url(f"/datasets/{self.dataset}/check", name=name, part=self.part)

    def date(self, when: str) -> str:
        """Returns an address that leads to the run of a date or a period."""
        return url(f"/datasets/{self.dataset}/date", when=when, part=self.part)
