"""axe-core finds nothing serious on any page, light or dark, wide or on a phone."""

import os
import shutil
from contextlib import contextmanager
from pathlib import Path

import pytest

import dqgate
from browsing import DESKTOP, PHONE
from dqgate.demo import build
from reviewing import click, served
from servers import TOOLS
from signing_in import REVIEWER, VIEWER, write_tokens
from support import THOROUGH

pytestmark = pytest.mark.long

AXE = TOOLS / "axe/node_modules/axe-core/axe.min.js"
LOOKS = [("light", DESKTOP), ("dark", PHONE)]
if THOROUGH:
    LOOKS += [("dark", DESKTOP), ("light", PHONE)]
# These routes give a file, or else a redirection or a page that another route shows too.
WITHOUT_A_PAGE = {
    "/style.css",
    "/runs/{gate_id}/rows.{suffix}",
    "/runs/{gate_id}/lost.csv",
    "/decisions/accept",
    "/decisions/end-waiver",
    "/decisions/update-target",
}
FIND_FAULTS = """async () => {
    document.querySelectorAll("details").forEach(one => one.open = true);
    const options = {resultTypes: ["violations"], rules: {"target-size": {enabled: true}}};
    const {violations} = await axe.run(document, {...options, preload: false});
    const faults = violations
        .filter(one => ["serious", "critical"].includes(one.impact))
        .map(({id, nodes}) => [id, `${nodes[0].html}: ${nodes[0].failureSummary}`]);
    const {scrollWidth, clientWidth} = document.documentElement;
    if (scrollWidth > clientWidth) faults.push(["sideways scrolling", `${scrollWidth} px`]);
    return faults;
}"""


class Tour:
    """Opens pages in Chromium, and collects their faults and the routes that gave them."""

    def __init__(self, page):
        self.page = page
        self.url = None
        self.faults = []
        self.routes = set()

    @contextmanager
    def of_site(self, gate):
        from dqgate.web.access import Access
        from dqgate.web.app import create_app

        write_tokens()
        app = create_app(gate._service, Access(tokens=Path("tokens.txt")))

        async def noting_routes(scope, receive, send):
            async def send_and_note(message):
                kind = dict(message.get("headers", ())).get(b"content-type", b"")
                if kind.startswith(b"text/html") and "route" in scope:
                    self.routes.add(scope["route"].path)
                await send(message)

            await app(scope, receive, send_and_note)

        with served(noting_routes) as self.url:
            yield

    def open(self, address, status=200):
        assert self.page.goto(self.url + address).status == status, address

    def visit(self, *addresses, status=200):
        for address in addresses:
            self.open(address, status)
            self.check()

    def submit(self, button, expected, reason="The vendor has confirmed it."):
        """Sends a form, and checks the page that follows, which must have the expected text."""
        self.page.evaluate("document.querySelectorAll('details').forEach(one => one.open = true)")
        pressed = self.page.get_by_role("button", name=button, exact=True)
        for field in self.page.locator("form", has=pressed).get_by_label("Reason").all():
            field.fill(reason)
        with self.page.expect_navigation():
            pressed.click()
        assert expected in self.page.inner_text("main")
        self.check()

    def check(self):
        for scheme, size in LOOKS:
            self.page.emulate_media(color_scheme=scheme)
            self.page.set_viewport_size(size)
            where = f"{self.page.url.removeprefix(self.url)}, {scheme}, {size['width']} px"
            self.faults += [(*fault, where) for fault in self.page.evaluate(FIND_FAULTS)]


@pytest.fixture
def tour(page):
    pytest.importorskip("fastapi")
    if not AXE.is_file():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("axe-core is not installed")
    page.set_default_timeout(15_000)
    page.add_init_script(path=AXE)  # The site's policy would refuse a script tag.
    return Tour(page)


def page_routes(router):
    """Returns the paths of a router, and of all that it includes."""
    paths = set()
    for route in router.routes:
        included = getattr(route, "original_router", None)
        paths |= page_routes(included) if included else {route.path}
    return paths


def see_lists(tour):
    tour.visit("/", "/runs?dataset=prices", "/runs?dataset=orders&state=rejected", "/waivers")
    tour.visit(*(f"/queue?show={name}" for name in ("quarantined", "held", "alarms", "stale")))


def see_datasets(tour, gate, runs):
    tour.visit(*(f"/datasets/{name}" for name in ("prices", "features", "events")))
    tour.visit("/datasets/events?part=eu", "/datasets/prices/check?name=total_volume")
    tour.visit("/datasets/events/check?name=session_present&part=eu")
    day = gate.show(runs["outage_last"]).contract["as_of_date"]
    tour.visit(f"/datasets/events/date?when={day}", "/datasets/prices/date?when=2020-01-06")


def see_runs(tour, runs):
    # Each of these looks like another one.
    left_out = ("outage_first", "released", "lost_symbols")
    tour.visit(*(f"/runs/{gate_id}" for name, gate_id in runs.items() if name not in left_out))
    tour.visit(f"/runs/{runs['quarantined']}/rows", f"/runs/{runs['held']}/rows")
    tour.visit(f"/runs/{runs['restated']}/changes")
    tour.visit(f"/runs/{runs['lost_symbols']}/lost?check=coverage_drop")


def decide_on_runs(tour, gate, runs):
    tour.open("/queue?dataset=events")
    tour.page.get_by_label("All 24 runs").check()
    tour.submit("Approve…", "Approve 24 runs?")
    gate.reject(runs["outage_first"], reason="Meanwhile")
    tour.submit("Approve 24 runs", "1 run left out")

    tour.open(f"/runs/{runs['held']}")
    tour.submit("Reject…", "This is final")
    tour.open(f"/runs/{runs['quarantined']}")
    tour.submit("Approve", "reason", reason=" ")
    tour.open(f"/runs/{runs['released']}")
    tour.submit("Revoke", "REVOKED")

    tour.open(f"/runs/{runs['outage_last']}")
    gate.run(dataset="events", **hour_of(gate.show(runs["outage_last"])))
    tour.submit("Approve", "SUPERSEDED")


def hour_of(run):
    return {"as_of": run.contract["as_of_time"], "part": run.contract["part"]}


def waive(tour, runs):
    tour.visit(f"/waivers/new?run={runs['quarantined']}&check=close_positive")
    tour.page.get_by_label("Rows").fill("no such thing")
    tour.submit("Grant the waiver", "A new waiver")
    tour.page.get_by_label("Rows").fill("")
    tour.submit("Grant the waiver", "The waiver is granted")
    tour.submit("End the waiver", "The waiver has ended")


def lose_the_session(tour, runs):
    tour.open(f"/runs/{runs['quarantined']}")
    tour.page.context.clear_cookies()
    tour.submit("Approve", "Nothing was recorded")
    tour.page.get_by_label("Token").fill(REVIEWER)
    tour.submit("Sign in", "Back to the form")
    click(tour.page, "button", "Sign out")
    assert tour.page.inner_text("h1") == "Signed out"
    tour.check()


def test_no_page_of_the_sample_project_has_a_serious_fault(tour, monkeypatch):
    from dqgate.web import pages

    demo = build("demo")
    monkeypatch.chdir(demo.folder)
    gate, runs = dqgate.Gate(), demo.runs
    with tour.of_site(gate):
        tour.visit("/sign-in")
        tour.open(f"/?token={VIEWER}")
        tour.visit("/queue", f"/runs/{runs['quarantined']}")

        tour.open(f"/?token={REVIEWER}")
        tour.visit("/runs/00000000", status=404)
        see_lists(tour)
        see_datasets(tour, gate, runs)
        see_runs(tour, runs)
        decide_on_runs(tour, gate, runs)
        waive(tour, runs)
        shutil.rmtree(next(demo.store.glob(f"runs/prices/*/{runs['waived']}")))
        tour.visit(f"/runs/{runs['waived']}")
        lose_the_session(tour, runs)
    assert not tour.faults, "\n".join(map(" | ".join, tour.faults))
    assert tour.routes == page_routes(pages.router) - WITHOUT_A_PAGE


def test_no_page_of_an_empty_store_has_a_serious_fault(tour):
    with tour.of_site(dqgate.Gate()):
        tour.visit(f"/?token={REVIEWER}", "/queue", "/runs", "/waivers")
    assert tour.faults == []


def test_planted_faults_are_found_in_the_look_that_has_them(tour):
    planted = """() => {
        const main = document.querySelector("main");
        main.insertAdjacentHTML("beforeend", "<details><summary>More</summary><img></details>");
        const text = main.appendChild(document.createElement("p"));
        Object.assign(text.style, {color: "black", width: "600px"});
        text.textContent = "Black text";
    }"""
    with tour.of_site(dqgate.Gate()):
        tour.open(f"/?token={REVIEWER}")
        tour.page.evaluate(planted)
        tour.check()
    found = {(where, name) for name, _, where in tour.faults}
    assert {name for where, name in found if where == "/, light, 1200 px"} == {"image-alt"}
    on_phone = {name for where, name in found if where == "/, dark, 375 px"}
    assert on_phone == {"image-alt", "color-contrast", "sideways scrolling"}
