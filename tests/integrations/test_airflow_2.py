import pytest

from dqgate import UsageError
from dqgate.integrations import airflow
from support import write


def test_airflow_2_is_named_and_no_upgrade_is_suggested(monkeypatch, tmp_path):
    (tmp_path / "apache_airflow-2.11.0.dist-info").mkdir()
    write("apache_airflow-2.11.0.dist-info/METADATA", "Name: apache-airflow\nVersion: 2.11.0\n")
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(UsageError, match=r"Airflow 2\.11\.0 is installed.*dqgate run") as caught:
        _ = airflow.QualityGateOperator
    assert "pip install" not in str(caught.value)
