import gc
import os

import pytest

gc.set_threshold(200_000)  # Importing Dagster makes many objects and no garbage.
for name in [name for name in os.environ if name.startswith(("DAGSTER_", "DQGATE_"))]:
    del os.environ[name]
os.environ["DAGSTER_DISABLE_TELEMETRY"] = "1"


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def instance():
    from dagster import DagsterInstance

    with DagsterInstance.ephemeral(settings={"telemetry": {"enabled": False}}) as instance:
        yield instance
