"""The command line: it parses, calls and prints."""

import gc
import os
import signal
import sys

from dqgate.cli import lazy_dataclasses
from dqgate.errors import DqgateError, safe_message
from dqgate.wording import printable

INTERRUPTED = 130
_stop_signals: list[int] = []  # those that this process has received


def run(arguments: list[str], owns_process: bool = False) -> int:
    """Runs a command line and returns its exit code. An error never has that of a verdict."""
    from dqgate.cli.app import build

    try:
        if owns_process and arguments[:1] == ["check"]:
            from dqgate.engines.duckdb.starting import start_ahead

            start_ahead()
        build(arguments)(arguments, prog_name="dqgate")
    except SystemExit as stop:
        return int(stop.code or 0)
    except DqgateError as error:
        _print_error(str(error))
        return error.exit_code
    except KeyboardInterrupt:
        return INTERRUPTED
    except Exception as error:
        if _stop_signals:  # A library has turned the signal's exception into one of its own.
            return 128 + _stop_signals[0]
        if os.environ.get("DQGATE_DEBUG"):
            sys.excepthook(type(error), error, error.__traceback__)
        _print_error(safe_message(error))
        return DqgateError.exit_code
    return 0


def _print_error(message: str) -> None:
    for line in message.split("\n"):
        print(f"error: {printable(line)}", file=sys.stderr)


def _stop(number: int, _: object) -> None:
    """Ends the command on SIGTERM or Ctrl-C."""
    is_first = not _stop_signals
    _stop_signals.append(number)
    if number == signal.SIGINT:
        raise KeyboardInterrupt
    # `timeout` sends SIGTERM twice, and a second exception would cut the clean-up short.
    if is_first:
        sys.exit(128 + number)


def main() -> None:
    """Sets the process up for one command, runs it and exits."""
    # Imports are most of a small run, and make many objects but no garbage.
    gc.set_threshold(200_000)
    lazy_dataclasses.compile_on_first_use()
    # Pydantic would search every installed package for plugins, which may report on the data.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")
    # dqgate does no linear algebra, and NumPy's threads for it would keep the other cores busy.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # An orchestrator stops a task with SIGTERM, which by default would leave temporary files.
    signal.signal(signal.SIGTERM, _stop)
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, _stop)
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    exit_code = run(sys.argv[1:], owns_process=True)
    if _stop_signals:
        # Python drops its handlers as it exits, and a repeated SIGTERM would replace the exit code.
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
    # As it exits, Python would search all objects for garbage, which adds a sixth to a small run.
    gc.freeze()
    sys.exit(exit_code)
