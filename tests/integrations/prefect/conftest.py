import os
import shutil
import tempfile

import pytest

from support import ROOT

# Prefect reads its settings on import, and must not find the developer's own server.
for name in [name for name in os.environ if name.startswith(("PREFECT_", "DQGATE_"))]:
    del os.environ[name]
HOME = tempfile.TemporaryDirectory(prefix="dqgate-prefect-")
os.environ.update(
    PREFECT_HOME=HOME.name,
    DO_NOT_TRACK="1",
    NO_PROXY="127.0.0.1",
    PREFECT_SERVER_ANALYTICS_ENABLED="false",
    PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY="false",
    PREFECT_SERVER_UI_ENABLED="false",
    PREFECT_SERVER_SERVICES_EVENT_PERSISTER_FLUSH_INTERVAL="0.2",
    PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_FLUSH_INTERVAL="1",
)


@pytest.fixture(scope="session")
def server():
    from prefect.settings import PREFECT_API_URL
    from prefect.testing.utilities import prefect_test_harness

    with prefect_test_harness(server_startup_timeout=120), pytest.MonkeyPatch.context() as patch:
        patch.setenv("PREFECT_API_URL", PREFECT_API_URL.value())  # for the examples' processes
        yield


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    left_by_a_user = shutil.ignore_patterns(".dqgate", "lake", "staging", "features", "incidents")
    shutil.copytree(ROOT / "examples", tmp_path / "examples", ignore=left_by_a_user)
    monkeypatch.chdir(tmp_path)
