import os

import pytest
from stand_in_catalog import MODELS, TABLE, TOKEN, StandIn, load_models

from gating import project


@pytest.fixture(autouse=True)
def loopback(monkeypatch):
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    monkeypatch.setenv("CATALOG_TOKEN", TOKEN)


@pytest.fixture
def bare_catalog():
    """One table, and nothing of dqgate's."""
    if not (MODELS / "metadata").is_dir():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(
            "run `make .venv-openmetadata/.ready`"
        )
    load_models()
    with StandIn() as server:
        server.add_table()
        yield server
    assert server.invalid == []


@pytest.fixture
def configure(bare_catalog):
    """Writes dqgate.yaml, with the dataset `eod` on the catalog's table, and gives its gate."""

    def write(eod=None, others=None, **settings):
        return project(
            catalog={"url": bare_catalog.url, "token": "${CATALOG_TOKEN}", **settings},
            datasets={"eod": {"catalog_entity": TABLE, **(eod or {})}, **(others or {})},
        )

    return write


@pytest.fixture
def catalog(bare_catalog, configure):
    configure().setup_catalog()
    bare_catalog.requests.clear()
    return bare_catalog
