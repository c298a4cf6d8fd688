"""Made-up prices, and the features that are computed from them."""

from collections.abc import Sequence
from datetime import date
from itertools import product
from random import Random

from dqgate.demo.history import Row

_SYMBOLS = 200
# The whole market's volume on successive days, as a multiple of the usual. It is not random, so
# that an ordinary day raises no alarm, on whichever weekdays and holidays the days fall.
_ACTIVITY = (1.0, 1.04, 0.96, 1.02, 0.95, 1.05, 0.98)


def sound_prices(days: Sequence[date]) -> list[list[Row]]:
    """Returns each day's rows, as a random walk of invented symbols. No row breaks a rule."""
    random = Random(1)
    names = ["".join(letters) for letters in product("BDFGKLMNPRSTVZ", "AEIOU", "LMNRS", "QXZ")]
    symbols = sorted(random.sample(names, _SYMBOLS))
    closes = {symbol: 5 + random.lognormvariate(3.6, 0.7) for symbol in symbols}
    usual_volumes = {symbol: random.uniform(50_000, 900_000) for symbol in symbols}
    batches = []
    for number, day in enumerate(days):
        activity = _ACTIVITY[number % len(_ACTIVITY)]
        rows = []
        for symbol in symbols:
            opening = closes[symbol] * random.gauss(1, 0.004)
            close = closes[symbol] = opening * random.gauss(1, 0.012)
            rows.append(
                {
                    "symbol": symbol,
                    "date": day,
                    "open": round(opening, 2),
                    "high": round(max(opening, close) * random.uniform(1.002, 1.015), 2),
                    "low": round(min(opening, close) * random.uniform(0.985, 0.998), 2),
                    "close": round(close, 2),
                    "volume": round(usual_volumes[symbol] * activity * random.uniform(0.8, 1.2)),
                    "status": "OK",
                }
            )
        batches.append(rows)
    return batches


def features_of(prices: Sequence[Row]) -> list[Row]:
    """Returns a row of features for each symbol that traded."""
    return [
        {
            "symbol": row["symbol"],
            "date": row["date"],
            "day_return": round(row["close"] / row["open"] - 1, 5),
            "turnover": round(row["close"] * row["volume"]),
        }
        for row in prices
        if row["status"] == "OK"
    ]
