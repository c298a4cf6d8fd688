"""Where PostgreSQL may show fewer rows than there are, the report says so."""

import os
import shutil
import subprocess
import tempfile
import uuid
from pathlib import Path

import pytest

import dqgate
from databases import on
from gating import free_port
from support import program, rule, suite

MARKS = {"name": ["Ali", "Eka"], "mark": [82, 105]}
IN_RANGE = suite(rule("range", column="mark", min=0, max=100))


@on("postgres")
def test_row_level_security_is_noted_however_the_table_is_reached(place):
    reader, owner = (f"r{uuid.uuid4().hex}" for _ in range(2))
    place.put(MARKS, "marks")
    place.put(MARKS, "plain")
    with place.connect() as connection:
        connection.execute(
            f"""
            CREATE ROLE {reader}; CREATE ROLE {owner};
            ALTER TABLE marks ENABLE ROW LEVEL SECURITY;
            CREATE POLICY fair ON marks USING (mark <= 100);
            CREATE VIEW as_reader WITH (security_invoker) AS SELECT * FROM marks;
            CREATE VIEW as_owner AS SELECT * FROM marks;
            ALTER VIEW as_owner OWNER TO {owner};
            CREATE VIEW nested AS SELECT * FROM as_owner;
            CREATE VIEW as_superuser AS SELECT * FROM marks;
            CREATE FUNCTION all_marks() RETURNS SETOF marks LANGUAGE plpgsql
                AS 'BEGIN RETURN QUERY SELECT * FROM marks; END';
            GRANT SELECT ON ALL TABLES IN SCHEMA public TO {reader}, {owner};
            """
        )
    url = f"{place.source}?options=-crole%3D{reader}"

    def outcome(**source):
        report = dqgate.check(url, IN_RANGE, **source)
        return report.status, report.notes

    filtered = "PASS", ["only the rows of marks that row-level security shows this role"]
    for table in ("marks", "as_reader", "as_owner", "nested"):
        assert outcome(table=table) == filtered, table
    for query in (
        "SELECT * FROM marks",
        "SELECT * FROM plain WHERE name IN (SELECT name FROM as_reader)",
        "SELECT * FROM all_marks()",
    ):
        assert outcome(query=query) == filtered, query
    for table in ("plain", "as_superuser"):
        assert outcome(table=table) == ("FAIL", []), table


@pytest.fixture
def standby_of():
    """Returns a function that starts a streaming copy of a server, and gives the URL there."""
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
    programs = Path(program("initdb", *debian)).resolve().parent
    folder, port = Path(tempfile.mkdtemp(prefix="dqgate-standby-")), free_port()
    user = "nobody" if os.geteuid() == 0 else None  # The server refuses to run as root.
    if user:
        shutil.chown(folder, user)

    def call(name, *arguments):
        command = [programs / name, "-D", folder / "data", *arguments]
        subprocess.run(command, user=user, cwd=folder, check=True, stdout=subprocess.DEVNULL)

    def start(url):
        call("pg_basebackup", "-d", url, "--write-recovery-conf", "--checkpoint=fast", "--no-sync")
        settings = f"-p {port} -h 127.0.0.1 -k {folder} -F"
        call("pg_ctl", "start", "-w", "-l", folder / "log", "-o", settings)
        return f"{url.rpartition(':')[0]}:{port}/{url.rpartition('/')[2]}"

    yield start
    if (folder / "data/postmaster.pid").exists():
        call("pg_ctl", "stop", "-m", "immediate")
    shutil.rmtree(folder)


@on("postgres")
def test_a_standby_is_noted(place, standby_of):
    import psycopg

    primary = place.put({"mark": [82]}, "marks")
    standby = standby_of(place.source)
    with psycopg.connect(standby) as connection:
        connection.execute("SELECT pg_wal_replay_pause()")
    with place.connect() as connection:
        connection.execute("INSERT INTO marks VALUES (105)")
    behind, ahead = dqgate.check(standby, IN_RANGE, table="marks"), dqgate.check(primary, IN_RANGE)
    assert (behind.status, ahead.status, ahead.notes) == ("PASS", "FAIL", [])
    assert "standby, which may be behind its primary, with replay paused" in behind.notes[0]
