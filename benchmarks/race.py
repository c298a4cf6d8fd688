"""Runs dqgate and its peers in turn, and drops each peer set-up that cannot be the fastest."""

import math
import signal
import statistics
from dataclasses import dataclass, field

from compare import against_truth
from harness import log, measure

TIMEOUT = 600
COLD_START = 2  # seconds that a warm-up may always take: its imports may come from the disk


@dataclass
class Entrant:
    tool: str
    variant: str
    command: list
    call: bool = False  # it times its own call, and takes a limit in seconds as its last argument
    memory_mb: int = 10_240
    runs: list = field(default_factory=list)  # the counted ones
    best: float = math.inf  # its lowest time, warm-up included
    at_least: float = 0  # what it is known to take, even if it was ended early
    dropped: bool = False
    error: str | None = None

    @property
    def name(self):
        return f"{self.tool} ({self.variant})" if self.variant else self.tool

    @property
    def ours(self):
        return self.tool == "dqgate"

    @property
    def running(self):
        return not (self.dropped or self.error)

    @property
    def seconds(self):
        return statistics.median(run["seconds"] for run in self.runs)

    @property
    def mb(self):
        return max(run["mb"] for run in self.runs)

    def verdict(self, truth):
        """Whether each run's counts were right. A peer may count both rows of a repeated key."""
        verdicts = set()
        for run in self.runs:
            counts = dict(run["counts"] or {})
            if not self.ours and counts.get("unique_key") == 2 * truth.get("unique_key", 0):
                counts["unique_key"] //= 2
            verdicts.add(against_truth(counts, truth)[:200])
        return "; ".join(sorted(verdicts))

    def run(self, limit, counted):
        command = [*self.command, str(limit)] if self.call else self.command
        exits = (0, 1) if self.ours and not self.call else (0,)
        run = measure(command, TIMEOUT if self.call else limit, self.memory_mb, exits)
        ended = run["exit"] == -signal.SIGALRM or run["error"] == f"over {limit:g} s"
        if ended and limit < TIMEOUT:
            self.dropped, self.at_least = True, limit
            return f"dropped at {limit:.2f} s"
        if run["error"] or not run["counts"]:
            self.error = run["error"] or f"exit {run['exit']}, and no counts printed"
            return self.error
        run |= run["counts"].pop("call", {"seconds": run["wall_s"], "mb": run["rss_mb"]})
        self.best = self.at_least = min(self.best, run["seconds"])
        if counted:
            self.runs.append(run)
        return f"{run['seconds']:.2f} s"


def race(entrants, runs, cutoff=math.inf):
    """A warm-up round, then the counted ones. `cutoff` is a multiple of the fastest peer's time."""
    peers = [entrant for entrant in entrants if not entrant.ours]

    def fastest():
        return min((peer.best for peer in peers if peer.running), default=math.inf)

    for turn in range(runs + 1):
        for entrant in entrants:
            limit = TIMEOUT
            if not turn and not entrant.ours and cutoff < math.inf:
                entrant.dropped = entrant.at_least > max(fastest(), COLD_START)
                limit = min(limit, max(cutoff * fastest(), COLD_START))
            if entrant.running:
                outcome = entrant.run(limit, counted=turn > 0)
                log(f"{f'run {turn}' if turn else 'warm-up'}: {entrant.name}: {outcome}")
        for peer in peers:
            if peer.running and peer.best > max(cutoff * fastest(), 0 if turn else COLD_START):
                peer.dropped = True
