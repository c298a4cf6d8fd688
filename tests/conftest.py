import gc
import os
import signal
import uuid
from pathlib import Path
from typing import NamedTuple

import pytest
from hypothesis import HealthCheck, Phase, settings

from databases import place, postgres, postgres_server, spark  # noqa: F401
from dqgate.cli import run
from icebergs import lake  # noqa: F401
from support import SEED

# These run in environments of their own.
collect_ignore = ["integrations/airflow", "integrations/dagster", "integrations/prefect"]
# At the end of a run, a test of minutes would leave the other workers idle.
RUN_FIRST = ("test_differential.py", "test_packaging.py")
# `make test` leaves these out. They are not slow, so `make thorough` runs them at the floors too.
LEFT_TO_TEST_LONG = (
    "test_audit.py",
    "test_exception_properties.py",
    "test_held_keys.py",
    "test_holding.py",
    "test_properties.py",
    "test_prove.py",
    "test_real_files.py",
    "test_table_targets.py",
    "test_table_values.py",
)

settings.register_profile(
    "seeded",
    derandomize=not SEED,  # `make thorough` gives Hypothesis the seed
    deadline=None,
    database=None,
    phases=[Phase.explicit, Phase.generate],  # shrinking a failure can take many minutes
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

# A shell starts a background job with Ctrl-C ignored, and tests of Ctrl-C would then never end.
signal.signal(signal.SIGINT, signal.default_int_handler)

# With the default threshold, a seventh of the tests' time goes to searching modules for garbage.
gc.set_threshold(50_000, 20, 100)


def pytest_collection_finish():
    """Exempts the modules and the collected tests, which all stay, from garbage collection."""
    gc.freeze()


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Marks the tests as long that a fixture makes so. Those are also slow ones."""
    items.sort(key=lambda item: item.path.name not in RUN_FIRST)
    for item in items:
        parameters = item.callspec.params if hasattr(item, "callspec") else {}
        # One short file stays on a PostgreSQL ledger, so that `make test` tries that too.
        if parameters.get("new_ledger") == "postgres" and item.path.name != "test_stores.py":
            item.add_marker("long")
        if item.get_closest_marker("long"):
            item.add_marker("slow")
        elif item.path.name in LEFT_TO_TEST_LONG:
            item.add_marker("long")


@pytest.fixture(autouse=True)
def own_folder(tmp_path, tmp_path_factory, monkeypatch):
    monkeypatch.chdir(tmp_path)
    # `dqgate serve` keeps its sessions there, and by default in the home folder.
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path_factory.getbasetemp() / "state"))
    for name in [name for name in os.environ if name.startswith("DQGATE_")]:
        monkeypatch.delenv(name)


class Finished(NamedTuple):
    code: int
    out: str
    err: str


@pytest.fixture
def cli(capfd):
    """Runs a command line in this process."""

    def call(*arguments):
        capfd.readouterr()
        code = run([str(argument) for argument in arguments])
        return Finished(code, *capfd.readouterr())

    return call


@pytest.fixture
def real():
    folder = Path(__file__).parents[2] / "shared" / "real"
    if not folder.is_dir():
        pytest.skip("the published data files are not beside the checkout")
    return folder


@pytest.fixture(scope="session")
def s3_endpoint():
    from moto.server import ThreadedMotoServer

    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    yield f"http://127.0.0.1:{server.get_host_and_port()[1]}"
    server.stop()


@pytest.fixture
def bucket(s3_endpoint, monkeypatch):
    """An empty bucket on loopback: a file system, and its URL."""
    import s3fs

    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    settings = {
        "ACCESS_KEY_ID": "dummy",
        "SECRET_ACCESS_KEY": "dummy",
        "DEFAULT_REGION": "us-east-1",
        "ENDPOINT_URL": s3_endpoint,
        "EC2_METADATA_DISABLED": "true",
        "CONFIG_FILE": os.devnull,
        "SHARED_CREDENTIALS_FILE": os.devnull,
    }
    for name, value in settings.items():
        monkeypatch.setenv(f"AWS_{name}", value)
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    s3fs.S3FileSystem.clear_instance_cache()
    files = s3fs.S3FileSystem(use_listings_cache=False)
    files.mkdir(name := f"team{uuid.uuid4().hex[:8]}")
    return files, f"s3://{name}"
