"""The history of `orders`, whose newest day has rows that are held."""

from collections.abc import Callable, Iterator
from datetime import UTC, date, datetime
from functools import partial
from random import Random

from dqgate.calendars import DAY
from dqgate.demo.history import History, Row, as_csv

_DAYS = 4
# Each is a city, its currency and a buyer's note. The Persian has a half-space (U+200C), and the
# emoji of a cook is two that are joined (U+200D).
_DESTINATIONS = [
    ("تهران", "IRR", "بسته\u200cها را به نگهبانی بدهید"),  # noqa: RUF001
    ("東京", "JPY", "午前中に配達してください"),
    ("Αθήνα", "EUR", "Δώρο για μάγειρα \U0001f9d1\u200d\U0001f373"),  # noqa: RUF001
    ("Київ", "UAH", "Зателефонуйте перед доставкою"),
    ("Zürich", "CHF", "Bitte beim Empfang abgeben"),
    ("Leeds", "GBP", ""),
]


def steps(history: History, now: datetime) -> Iterator[Callable[[], object]]:
    """Yields a step for each day, oldest first, up to yesterday."""
    today = now.astimezone(UTC).date()
    random = Random(3)
    for age in range(_DAYS, 1, -1):
        day = today - age * DAY
        yield partial(history.deliver, "orders", day, as_csv(_sound_orders(random, day)))
    yield partial(_deliver_bad_rows, history, _sound_orders(random, today - DAY))


def _sound_orders(random: Random, day: date) -> list[Row]:
    rows = []
    for number in range(random.randrange(140, 160)):
        city, currency, note = _DESTINATIONS[number % len(_DESTINATIONS)]
        quantity = random.randint(1, 5)
        rows.append(
            {
                "order_id": f"A{day:%y%m%d}-{number + 1:03}",
                "date": day,
                "email": f"buyer{random.randrange(10_000, 100_000)}@example.com",
                "city": city,
                "quantity": quantity,
                "amount": round(quantity * random.uniform(8, 60), 2),
                "currency": currency,
                "note": note,
            }
        )
    return rows


def _deliver_bad_rows(history: History, rows: list[Row]) -> None:
    rows[18]["email"] = rows[18]["email"].replace("@", " at ")
    rows[49]["currency"] = "円"
    rows[92]["amount"] *= -1
    remainder = history.deliver("orders", rows[0]["date"], as_csv(rows))
    history.notable["held"] = remainder.contract["held_gate_id"]
    history.notable["remainder"] = remainder.gate_id
