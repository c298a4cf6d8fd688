"""The work of each service task. It takes the process's variables, and returns new ones."""

import shutil
import subprocess
import sys
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

import duckdb
from ruamel.yaml import YAML

import dqgate


def new_file(name: str) -> Path:
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    return Path(name)


def load(variables: dict) -> dict:
    """Stands in for the download from a vendor."""
    name = f"{variables['as_of_date']}.csv"
    return {"staged": str(shutil.copyfile(f"../prices/{name}", new_file(f"staging/{name}")))}


def check_purpose(variables: dict) -> dict:
    settings = YAML(typ="safe").load(Path("dqgate.yaml"))["datasets"][variables["dataset_id"]]
    return {"purposeAllowed": variables["purpose"] == settings.get("purpose")}


def run_gate(variables: dict) -> dict:
    """Returns what `dqgate run --json` prints, `dqPassed` and `may_flow` included, and `waived`."""
    contract = {name: variables[name] for name in ("dataset_id", "as_of_date", "run_id")}
    run = dqgate.Gate().run(variables["staged"], contract=contract)
    return run.to_dict() | {"waived": bool(run.waiver_ids)}


def quarantine(variables: dict) -> dict:
    """The gate has already kept the data back. This sets the bad rows aside for the review."""
    if not variables["row_count"]:
        return {"bad_rows": None}
    rows = new_file(f"incidents/{variables['gate_id']}.csv")
    command = [sys.executable, "-m", "dqgate", "rows", variables["gate_id"], "--output", rows]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode > 1:
        raise dqgate.RunError(done.stderr)
    return {"bad_rows": str(rows)}


def raise_incident(variables: dict) -> dict:
    """Stands in for a ticket system. The gate's own incident goes to the channels in `notify`."""
    ticket = new_file(f"incidents/{variables['gate_id']}.txt")
    ticket.write_text(f"{dqgate.Gate().show(variables['gate_id'])}\n", encoding="utf-8")
    return {"incident": str(ticket)}


def record_decision(variables: dict) -> dict:
    """The ledger has the last word, so `dqgate approve` counts and a refused approval does not."""
    gate, gate_id, refusal = dqgate.Gate(), variables["gate_id"], None
    if decide := {"approve": gate.approve, "reject": gate.reject}.get(variables.get("decision")):
        try:
            decide(gate_id, variables.get("reason"), by=variables.get("by"))
        except dqgate.UsageError as error:
            refusal = str(error)
    run = gate.show(gate_id)
    return run.to_dict() | {"exceptionApproved": run.state == "approved", "refusal": refusal}


def build_features(variables: dict) -> dict:
    """Reads the released data, which lacks any held rows, and never the staged file.

    `require` raises even if someone draws a way round the gate.
    """
    uri = dqgate.Gate().require(variables["dataset_id"], variables["as_of_date"])
    output = str(new_file(f"features/{variables['as_of_date']}.csv"))
    with duckdb.connect() as database:
        prices = database.read_csv(url2pathname(urlsplit(uri).path))
        prices.select("symbol, round(close / open - 1, 4) AS day_return").write_csv(output)
    return {"features": output}


SERVICES = {
    "ServiceTask_Load": load,
    "ServiceTask_CheckPurpose": check_purpose,
    "ServiceTask_RunGate": run_gate,
    "ServiceTask_Quarantine": quarantine,
    "ServiceTask_Incident": raise_incident,
    "ServiceTask_RecordDecision": record_decision,
    "ServiceTask_BuildFeatures": build_features,
}
