"""Soda Core 4 with soda_contract.yml, on the table `eod` of the PostgreSQL database at a URL."""

import json
import tempfile
from pathlib import Path

import workload as w


def main():
    from psycopg.conninfo import conninfo_to_dict
    from soda_core.contracts import verify_contract_locally  # after telemetry is off

    given = conninfo_to_dict(w.arguments()[0])
    connection = {key: given[key] for key in ("host", "port", "user")}
    connection |= {"database": given["dbname"], "password": "unused"}
    contract = Path(__file__).with_name("soda_contract.yml").read_text()
    with tempfile.TemporaryDirectory() as folder:
        source, checks = Path(folder, "source.yml"), Path(folder, "contract.yml")
        source.write_text(json.dumps({"type": "postgres", "name": "pg", "connection": connection}))
        checks.write_text(contract.replace("duckdb/main/eod", f"pg/{given['dbname']}/public/eod"))
        outcome = verify_contract_locally(
            data_source_file_path=str(source), contract_file_path=str(checks)
        )
    results = outcome.contract_verification_results[0].check_results
    w.emit({r.check.name: r.threshold_value for r in results})


if __name__ == "__main__":
    main()
