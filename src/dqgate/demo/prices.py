"""The history of `prices`, and of `features`, which is built on it."""

from collections.abc import Callable, Iterator
from datetime import date, datetime, timedelta
from functools import partial
from zoneinfo import ZoneInfo

from dqgate.calendars import DAY, Calendar
from dqgate.demo.history import History, Row, as_csv
from dqgate.demo.market import features_of, sound_prices
from dqgate.gate.gate import Run

_DAYS = 19
_DAYS_WITH_FEATURES = 5
_HALTED_ROW = 57
_WAIVED_FOR = timedelta(days=14)


def steps(history: History, now: datetime) -> Iterator[Callable[[], object]]:
    """Yields a step for each trading day, oldest first. The last is the newest before today."""
    today = now.astimezone(ZoneInfo("America/New_York")).date()
    days = list(Calendar("XNYS").open_days(today - 3 * _DAYS * DAY, today - DAY))[-_DAYS:]
    # `total_volume` has a band only after ten sound days, so what it must notice comes after those.
    # From 14 on it would fit weekdays, and holidays could then bring an alarm that is not planned.
    incidents: dict[int, Callable[[History, list[Row]], object]] = {
        4: _reject_unreadable_file,
        7: _deliver_nothing,
        10: _approve_swapped_values,
        13: _lose_symbols,
        15: _raise_alarm,
        16: _restate,
        17: partial(_waive_halted_symbol, until=today + _WAIVED_FOR),
        18: _deliver_bad_cells,
    }
    for number, rows in enumerate(sound_prices(days)):
        is_recent = number >= _DAYS - _DAYS_WITH_FEATURES
        ordinary = _deliver_with_features if is_recent else _deliver_prices
        yield partial(incidents.get(number, ordinary), history, rows)


def _deliver_prices(history: History, rows: list[Row]) -> Run:
    return history.deliver("prices", rows[0]["date"], as_csv(rows))


def _deliver_features(history: History, prices: list[Row]) -> Run:
    return history.deliver("features", prices[0]["date"], as_csv(features_of(prices)))


def _deliver_with_features(history: History, rows: list[Row]) -> None:
    history.notable["released"] = _deliver_prices(history, rows).gate_id
    _deliver_features(history, rows)


def _reject_unreadable_file(history: History, rows: list[Row]) -> None:
    text = as_csv(rows[:120]) + f"{rows[120]['symbol']},{rows[120]['date']},4"
    run = history.deliver("prices", rows[0]["date"], text)
    history.gate.reject(run.gate_id, "The download broke off in mid-row.", by="market-data")
    history.notable["rejected"] = run.gate_id


def _deliver_nothing(history: History, rows: list[Row]) -> None:
    """Leaves the day without a file or a run."""


def _approve_swapped_values(history: History, rows: list[Row]) -> None:
    for row in (rows[31], rows[142]):
        row["high"], row["low"] = row["low"], row["high"]
    run = _deliver_prices(history, rows)
    reason = (
        "The vendor swapped the high and the low of two symbols.\n"
        "Their closes are right, and the model reads neither column."
    )
    history.gate.approve(run.gate_id, reason, by="risk-desk")
    history.notable["approved"] = run.gate_id


def _lose_symbols(history: History, rows: list[Row]) -> None:
    run = _deliver_prices(history, rows[:-70])
    reason = "The file lacks 70 symbols, so their volume is missing too."
    history.gate.accept(run.gate_id, "total_volume", reason, by="market-data")
    history.notable["lost_symbols"] = run.gate_id


def _raise_alarm(history: History, rows: list[Row]) -> None:
    for row in rows:
        row["volume"] *= 2
    history.notable["alarm"] = _deliver_prices(history, rows).gate_id
    _deliver_features(history, rows)


def _restate(history: History, rows: list[Row]) -> None:
    """Delivers the day with three wrong closes, two test symbols and two gaps, and then again."""
    first = [dict(row) for row in rows]
    for row in (first[12], first[88], first[171]):
        row["close"] = row["open"]
    del first[100:102]
    first += [rows[0] | {"symbol": symbol} for symbol in ("TESTA", "TESTB")]
    history.notable["replaced"] = _deliver_prices(history, first).gate_id
    history.notable["stale"] = _deliver_features(history, first).gate_id
    history.notable["restated"] = _deliver_prices(history, rows).gate_id


def _halt(row: Row) -> None:
    row.update(close=None, volume=0, status="HALTED")


def _waive_halted_symbol(history: History, rows: list[Row], until: date) -> None:
    halted = rows[_HALTED_ROW]
    _halt(halted)
    history.gate.waive(
        "prices",
        "close_present",
        where=f"symbol = '{halted['symbol']}'",
        start=halted["date"],
        until=until,
        reason=f"{halted['symbol']} is halted until its merger is settled, so it has no close.",
        by="risk-desk",
    )
    history.notable["waived"] = _deliver_prices(history, rows).gate_id
    _deliver_features(history, rows)


def _deliver_bad_cells(history: History, rows: list[Row]) -> None:
    """Delivers a day that is quarantined, and so blocks its features, which are sound."""
    _halt(rows[_HALTED_ROW])
    bad = [dict(row) for row in rows]
    bad[23]["close"] *= -1
    bad[76]["volume"] = "12O400"  # with a letter for a zero
    bad[118]["status"] = "OK "
    bad.insert(165, bad[164] | {"volume": 100})
    history.notable["quarantined"] = _deliver_prices(history, bad).gate_id
    history.notable["upstream_blocked"] = _deliver_features(history, rows).gate_id
