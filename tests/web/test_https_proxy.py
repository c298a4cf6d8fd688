"""`dqgate serve` behind nginx with TLS on loopback, configured as the manual says."""

import socket
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

import dqgate
from doc_examples import BLOCK
from reviewing import click, verifies
from signing_in import REVIEWER, serving, write_tokens
from support import ROOT, program, write

pytestmark = pytest.mark.long

BLOCKS = BLOCK.findall((ROOT / "docs/access.md").read_text())
SERVER, BASIC_AUTH = (text for language, text in BLOCKS if language == "nginx")
[WITH_USER_HEADER] = (text.split()[2:] for _, text in BLOCKS if "--user-header" in text)
TEMPORARY_FOLDERS = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")


def configuration(folder, port, upstream_port, more_lines):
    """Returns the manual's configuration, with the test's ports and files."""
    server = SERVER
    for old, new in {
        "listen 443": f"listen 127.0.0.1:{port}",
        "127.0.0.1:8400": f"127.0.0.1:{upstream_port}",
        "location / {": f"location / {{\n{more_lines}",
        "/etc/nginx": str(folder),
        "/var/log/nginx": str(folder),
    }.items():
        assert old in server
        server = server.replace(old, new)
    paths = "".join(f"{name}_temp_path {folder}/{name};\n" for name in TEMPORARY_FOLDERS)
    # Without a master process, nginx stays the test's user, who can read the test's files.
    return (
        f"daemon off; master_process off; pid {folder}/pid; error_log stderr; events {{}}\n"
        f"http {{ access_log off; {paths}{server} }}"
    )


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def behind_nginx(flags, more_lines=""):
    """Starts the server and its proxy, and yields the proxy's address."""
    nginx, openssl = program("nginx", "/usr/sbin"), program("openssl")
    folder = Path.cwd()
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=127.0.0.1"
    command = [openssl, *request.split(), "-keyout", "dqgate.key", "-out", "dqgate.crt"]
    subprocess.run(command, check=True, capture_output=True)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    url = f"https://127.0.0.1:{port}"
    project = Path("dqgate.yaml")
    project.write_text(project.read_text().replace("{", f'{{"base_url": "{url}", ', 1))
    with serving(*flags) as (upstream_port, _):
        write("nginx.conf", configuration(folder, port, upstream_port, more_lines))
        with subprocess.Popen([nginx, "-p", folder, "-c", folder / "nginx.conf"]) as proxy:
            try:
                while not is_listening(port):
                    assert proxy.poll() is None
                    time.sleep(0.02)
                yield url
            finally:
                proxy.terminate()


@contextmanager
def visitor(chromium, url, **options):
    """Yields a page that accepts the certificate. It fails if a request leaves the address."""
    with chromium.new_context(ignore_https_errors=True, **options) as context:
        asked = []
        context.on("request", lambda request: asked.append(request.url))
        yield context.new_page()
    assert asked and all(address.startswith(f"{url}/") for address in asked), asked


def approve(page, gate_id):
    """Approves the run whose page is open, and returns whose name went on the decision."""
    page.get_by_label("Reason").first.fill("The vendor confirmed it")
    click(page, "button", "Approve")
    assert verifies()
    return dqgate.Gate().show(gate_id).decisions[0].by


def test_a_reviewer_signs_in_approves_and_signs_out_over_https(chromium, gate_id):
    write_tokens()
    with behind_nginx(["--tokens", "tokens.txt"]) as url, visitor(chromium, url) as page:
        assert page.goto(f"{url}/runs/{gate_id}").status == 401
        page.get_by_label("Token").fill(REVIEWER)
        click(page, "button", "Sign in")
        assert page.url == f"{url}/runs/{gate_id}"
        [cookie] = page.context.cookies()
        assert (cookie["secure"], cookie["httpOnly"], cookie["sameSite"]) == (True, True, "Lax")
        assert approve(page, gate_id) == "risk desk"

        click(page, "button", "Sign out")
        assert page.context.cookies() == []
        page.context.add_cookies([cookie])
        assert page.goto(url).status == 401
        assert page.goto(f"{url}/?token={REVIEWER}").url == f"{url}/"
    log = Path("dqgate.log").read_text()
    assert "POST /sign-out 303" in log and REVIEWER not in log


def test_the_proxy_signs_people_in_and_replaces_a_callers_own_header(chromium, gate_id):
    write("dqgate.htpasswd", "risk-desk:{PLAIN}for-this-test\nauditor:{PLAIN}for-this-test\n")

    def signed_in_as(name, header):
        credentials = {"username": name, "password": "for-this-test"}
        headers = {"X-Forwarded-User": header}
        return visitor(chromium, url, http_credentials=credentials, extra_http_headers=headers)

    with behind_nginx(WITH_USER_HEADER, BASIC_AUTH) as url:
        with signed_in_as("auditor", header="risk-desk") as page:
            page.goto(f"{url}/runs/{gate_id}")
            assert "auditor" in page.inner_text("header") and "viewer" in page.inner_text("header")
            assert page.get_by_role("button", name="Approve").count() == 0
        with signed_in_as("risk-desk", header="someone-else") as page:
            page.goto(f"{url}/runs/{gate_id}")
            assert page.get_by_role("button", name="Sign out").count() == 0
            assert approve(page, gate_id) == "risk-desk"
