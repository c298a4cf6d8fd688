"""Uses the review site as a browser does, by its links and forms, but in this process."""

from dataclasses import dataclass, field
from html.parser import HTMLParser
from urllib.parse import urldefrag, urlencode, urljoin

from reviewing import TOKEN, signed_in, words


@dataclass
class Form:
    fields: list = field(default_factory=list)  # what is sent if nothing is touched
    checkboxes: list = field(default_factory=list)  # the names and values of the unticked ones
    actions: dict = field(default_factory=dict)  # by the label of each button


class Page(HTMLParser):
    """A response, with its text, its links and its forms."""

    def __init__(self, client, answer):
        super().__init__()
        self.client, self.answer = client, answer
        self.status, self.url = answer.status_code, str(answer.url)
        self.links, self.forms = [], []
        self._action = self._button_action = self._select = None
        is_html = answer.headers["content-type"].startswith("text/html")
        self.source, self.text = (answer.text, words(answer)) if is_html else ("", "")
        self.feed(self.source)

    def handle_starttag(self, tag, attrs):
        given = dict(attrs)
        pair = given.get("name"), given.get("value", "")
        if tag == "a":
            self.links.append(urldefrag(urljoin(self.url, given["href"])).url)
        elif tag == "form":
            self.forms.append(Form())
            self._action = given.get("action")
        elif tag == "input" and given.get("type") == "checkbox" and "checked" not in given:
            self.forms[-1].checkboxes.append(pair)
        elif tag == "input":
            self.forms[-1].fields.append(pair)
        elif tag == "select":
            self._select = given["name"]
        elif tag == "option" and "selected" in given:
            self.forms[-1].fields.append((self._select, given["value"]))
        self._button_action = given.get("formaction", self._action) if tag == "button" else None

    def handle_data(self, data):
        if self._button_action and data.strip():
            self.forms[-1].actions[data.strip()] = self._button_action

    def press(self, button, tick=(), **typed):
        """Sends the form that has this button. `tick` has the values of checkboxes."""
        forms = [form for form in self.forms if button in form.actions]
        assert len(forms) == 1, f"{button}: {self.text}"
        [form] = forms
        ticked = [(name, value) for name, value in form.checkboxes if value in tick]
        assert len(ticked) == len(tick), form.checkboxes
        untouched = [(name, value) for name, value in form.fields if name not in typed]
        answer = self.client.post(
            form.actions[button],
            content=urlencode([*untouched, *ticked, *typed.items()]),
            headers={"Content-Type": "application/x-www-form-urlencoded"},
        )
        return Page(self.client, answer)


class Visitor:
    """A reviewer with a session. Use it in a `with` block."""

    def __init__(self, gate=None):
        self._client = signed_in(gate)
        del self._client.headers["Authorization"]

    def __enter__(self):
        self._client.__enter__().get(f"/?token={TOKEN}", follow_redirects=False)
        return self

    def __exit__(self, *error):
        self._client.__exit__(*error)

    def open(self, address):
        return Page(self._client, self._client.get(address))

    def crawl(self):
        """Yields each page that links lead to from the overview, with one that links to it."""
        linked_from = {"http://localhost/": None}
        waiting = list(linked_from)
        for address in waiting:
            assert address.startswith("http://localhost/"), linked_from[address]
            page = self.open(address)
            yield page, linked_from[address]
            for link in page.links:
                if link not in linked_from:
                    linked_from[link] = address
                    waiting.append(link)
