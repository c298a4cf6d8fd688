"""Times one tool's checking call on a frame that is already in memory.

Usage: in_memory.py DATA polars|pandas MODULE VARIANT SECONDS. MODULE has `count(frame, variant)`.
SIGALRM ends the process if the call takes more than SECONDS.
"""

import gc
import json
import re
import signal
import sys
import time
from importlib import import_module
from pathlib import Path

import workload as w

WARM_UP_ROWS = 250_000  # enough for a tool to take the path that it takes on the whole frame


def load(path, kind):
    """The frame, and its size in bytes."""
    if kind == "polars":
        frame = w.polars_scan(path).collect()
        # Polars keeps a short text in 16 bytes, but estimated_size counts only its letters.
        sizes = (16 * len(c) if c.dtype.to_python() is str else c.estimated_size() for c in frame)
        return frame, sum(sizes)
    import pyarrow as pa

    from gx_pandas import load as read_pandas

    frame = read_pandas(path)
    pa.default_memory_pool().release_unused()
    return frame, int(frame.memory_usage(deep=True).sum())


def status_mb(field):
    return int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


def settled_mb():
    """Resident memory once it stops falling: what the load has freed could hide a copy."""
    gc.collect()
    before = float("inf")
    while before - (now := status_mb("VmRSS")) > 1:
        before = now
        time.sleep(0.5)
    Path("/proc/self/clear_refs").write_text("5")  # restarts this process's peak, VmHWM
    return now


def main():
    path, kind, module, variant, seconds = sys.argv[1:]
    frame, size = load(path, kind)
    count = import_module(module).count
    count(frame.head(WARM_UP_ROWS), variant)  # finishes the imports that a tool puts off
    before = settled_mb()
    signal.setitimer(signal.ITIMER_REAL, float(seconds))
    start = time.perf_counter()
    counts = count(frame, variant)
    call = {"seconds": time.perf_counter() - start, "mb": status_mb("VmHWM") - before}
    signal.setitimer(signal.ITIMER_REAL, 0)
    call["frame_mb"] = size / 2**20
    print(json.dumps({check: int(counts[check]) for check in w.CHECKS} | {"call": call}))


if __name__ == "__main__":
    main()
