"""Builds a tool's environment, and measures one whole process under caps on time and memory."""

import contextlib
import json
import os
import resource
import signal
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

import peers.workload  # noqa: F401  (switches telemetry off for every child)

HERE = Path(__file__).resolve().parent
DQGATE = Path(sys.executable).with_name("dqgate")
PYTHON = "3.11"


def log(message):
    print(message, file=sys.stderr, flush=True)


def virtualenv(work, name, packages):
    """The Python of an environment that holds these packages, built if it is not there."""
    env = work / "venvs" / name
    python, stamp = env / "bin" / "python", env / "pins.txt"
    pins = "\n".join([f"# Python {PYTHON}", *packages, ""])
    if not (python.exists() and stamp.exists() and stamp.read_text() == pins):
        log(f"installing {name}")
        subprocess.run(["uv", "venv", "-q", "--clear", "--python", PYTHON, env], check=True)
        install = ["uv", "pip", "install", "-q", "--compile-bytecode", "--python", python]
        subprocess.run([*install, *packages], check=True)
        stamp.write_text(pins)
    return python


def resident_mb(pid):
    """Resident memory of a process and its descendants, now."""
    try:
        pages = int(Path(f"/proc/{pid}/statm").read_text().split()[1])
        lists = [f.read_text() for f in Path(f"/proc/{pid}/task").glob("*/children")]
    except OSError:  # it has just ended
        return 0
    children = " ".join(lists).split()
    return pages * os.sysconf("SC_PAGE_SIZE") / 2**20 + sum(map(resident_mb, children))


def measure(command, timeout, memory_mb, good_exits):
    """Run one whole process, ending its process group if it passes a cap."""
    run, done = {"error": None, "rss_mb": 0}, threading.Event()

    def kill():
        with contextlib.suppress(ProcessLookupError):
            os.killpg(child.pid, signal.SIGKILL)

    def watch():
        while not done.wait(0.1) and not run["error"]:
            run["rss_mb"] = max(run["rss_mb"], resident_mb(child.pid))
            if run["rss_mb"] > memory_mb:
                run["error"] = f"over {memory_mb} MB"
            elif time.perf_counter() - start > timeout:
                run["error"] = f"over {timeout:g} s"
            if run["error"]:
                kill()

    with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
        start = time.perf_counter()
        child = subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=out, stderr=err, process_group=0
        )
        watcher = threading.Thread(target=watch)
        watcher.start()
        try:
            _, status, usage = os.wait4(child.pid, 0)
            run["wall_s"] = time.perf_counter() - start
        except BaseException:  # Ctrl-C does not reach another process group
            kill()
            raise
        finally:
            done.set()
            watcher.join()
        run["exit"] = child.returncode = os.waitstatus_to_exitcode(status)
        run["cpu_s"] = usage.ru_utime + usage.ru_stime
        # A child's peak starts at its parent's size, so it counts only above that.
        if usage.ru_maxrss > resource.getrusage(resource.RUSAGE_SELF).ru_maxrss:
            run["rss_mb"] = max(run["rss_mb"], usage.ru_maxrss / 1024)
        if not run["error"] and run["rss_mb"] > memory_mb:  # between two looks
            run["error"] = f"over {memory_mb} MB"
        if not run["error"] and run["exit"] not in good_exits:
            run["error"] = f"exit {run['exit']}: {last_line(err)[:120]}"
        run["counts"] = printed_counts(out)
    return run


def printed_counts(out):
    """The counts by check, from a peer's last line or from a dqgate report."""
    with contextlib.suppress(ValueError, KeyError, TypeError):
        out.seek(0)
        return {c["name"]: c["details"]["violations"] for c in json.load(out)["checks"]}
    with contextlib.suppress(ValueError):
        printed = json.loads(last_line(out))
        if isinstance(printed, dict) and "checks" not in printed:
            return printed
    return None


def last_line(file):
    file.seek(0)
    return file.read().decode(errors="replace").strip().rpartition("\n")[2]
