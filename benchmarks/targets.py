"""Holds dqgate against its speed targets, beside the fastest peer of the same run."""

import argparse
import json
import signal
import sys
from pathlib import Path

from compare import PEERS
from harness import log
from race import race
from works import WORKS

# The sooner the fastest one runs, the sooner the others are ended.
LIKELY_ORDER = ["pointblank", "cuallee", "dataframely"]


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--work", type=Path, required=True, help="folder for virtualenvs and data")
    add("--works", default=",".join(WORKS), help="default: %(default)s")
    add("--only", default=",".join(PEERS), help="peers; default: %(default)s")
    add("--runs", type=int, default=3)
    add("--rows", type=int, default=sys.maxsize, help="at most so many rows in any work")
    add("--cutoff", type=float, default=1.5, help="times the fastest peer; inf drops none")
    add("--finalists", action="store_true", help="only the set-ups that the last run kept")
    add("--prepare", action="store_true", help="write the data, install the peers, and stop")
    args = parser.parse_args()
    args.work, args.works = args.work.resolve(), args.works.split(",")
    only = args.only.split(",")
    if unknown := (set(args.works) - set(WORKS)) | (set(only) - set(PEERS)):
        parser.error(f"unknown work or peer: {', '.join(sorted(unknown))}")
    if args.runs < 1 or args.rows < 200 or args.cutoff < 1:
        parser.error("--runs and --cutoff must be 1 or more, and --rows 200 or more")
    args.only = [peer for peer in dict.fromkeys(LIKELY_ORDER + only) if peer in only]
    return args


def table_row(label, ours, peer, truth, target):
    cells = [f"{label}, {ours.variant}" if ours.variant else label]
    if ours.error:
        cells += ["-", "-", f"did not finish: {ours.error}"]
    else:
        frame = ours.runs[0].get("frame_mb")
        memory = f"+{ours.mb:.0f} (frame {frame:.0f})" if frame else f"{ours.mb:.0f}"
        cells += [f"{ours.seconds:.2f}", memory, ours.verdict(truth)]
    if peer:
        verdict = peer.verdict(truth)
        name = peer.name if verdict == "right" else f"{peer.name}, counted {verdict}"
        cells += [name, f"{peer.seconds:.2f}", f"{'+' * peer.call}{peer.mb:.0f}"]
    else:
        cells += ["none", "-", "-"]
    cells.append(f"{ours.seconds / peer.seconds:.2f}" if peer and not ours.error else "-")
    cells.append("finishes" if ours.variant else target)
    return "| " + " | ".join(cell.replace("|", "/") for cell in cells) + " |"


def main():
    args = parse_arguments()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))  # so a running child is ended too
    sizes = {name: min(WORKS[name].rows, args.rows) for name in args.works}
    ready = {name: WORKS[name].prepare(args.work, rows, args.only) for name, rows in sizes.items()}
    if args.prepare:
        return
    print("| work | dqgate s | MB | counts | fastest peer | peer s | peer MB | ratio | target |")
    print("|---|--:|--:|---|---|--:|--:|--:|---|", flush=True)
    at_least, notes, all_right = {}, [], True
    for name, (entrants, truth) in ready.items():
        log(f"-- {name}")
        work, record = WORKS[name], args.work / f"finalists_{name}_{sizes[name]}.json"
        ours = [entrant for entrant in entrants if entrant.ours]
        peers = [entrant for entrant in entrants if not entrant.ours]
        narrowed = args.finalists and record.exists()
        if narrowed:
            peers = [peer for peer in peers if peer.name in json.loads(record.read_text())]
        for peer in peers:
            peer.at_least = at_least.get((work.clean_twin, peer.name), 0)
        race(ours + sorted(peers, key=lambda peer: peer.at_least), args.runs, args.cutoff)
        at_least |= {(name, peer.name): peer.at_least for peer in peers}
        kept = sorted((peer for peer in peers if peer.running), key=lambda peer: peer.seconds)
        if kept and not narrowed and set(args.only) == set(PEERS):
            record.write_text(json.dumps([peer.name for peer in kept]))
        label, fastest = f"{sizes[name]:,} rows, {work.label}", kept[0] if kept else None
        for entrant in ours:
            print(table_row(label, entrant, fastest, truth, work.target), flush=True)
            all_right &= not entrant.error and entrant.verdict(truth) == "right"
        for peer in peers:
            if peer.error:
                notes.append(f"- {name}: {peer.name} did not finish: {peer.error}")
            elif peer.runs and peer.verdict(truth) != "right":
                notes.append(f"- {name}: {peer.name} counted {peer.verdict(truth)}")
    if notes:
        print("", *notes, sep="\n")
    sys.exit(0 if all_right else 1)


if __name__ == "__main__":
    main()
