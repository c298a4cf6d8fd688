"""One Airflow home for the whole run. Airflow reads its settings once, when it is imported."""

import gc
import json
import os
import shutil
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

import pytest

gc.set_threshold(200_000)  # importing Airflow makes many objects and no garbage
HOME = Path(tempfile.mkdtemp(prefix="dqgate-airflow-"))
for name in [name for name in os.environ if name.startswith(("AIRFLOW", "DQGATE_"))]:
    del os.environ[name]
os.environ.update(
    AIRFLOW_HOME=str(HOME),
    AIRFLOW__CORE__LOAD_EXAMPLES="False",
    AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_PASSWORDS_FILE=str(HOME / "passwords.json"),
    AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_USERS="teacher:admin",
    AIRFLOW__API_AUTH__JWT_SECRET="only for these tests " * 4,
    AIRFLOW_CONN_SCHOOL=json.dumps({"conn_type": "sqlite", "host": str(HOME / "school.db")}),
)


@pytest.fixture(scope="session", autouse=True)
def airflow_home():
    from airflow.utils.db import initdb

    # Each test run parses the whole folder again, so the folder shows only the DAG under test.
    (HOME / "dags").mkdir(exist_ok=True)
    (HOME / "dags/current.py").write_text("# airflow\nimport dag_runs\ndag = dag_runs.current\n")
    (HOME / "passwords.json").write_text('{"teacher": "chalk"}')
    initdb()
    yield
    shutil.rmtree(HOME, ignore_errors=True)


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (HOME / "school.db").unlink(missing_ok=True)


@pytest.fixture
def school():
    """The database behind the connection `school`."""
    with closing(sqlite3.connect(HOME / "school.db", isolation_level=None)) as connection:
        yield connection
