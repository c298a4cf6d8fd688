"""The named formats of `pattern`. Check digits are computed in SQL, so every engine has them."""

import string
from collections.abc import Callable

from dqgate.sql import literal, matches

_ALPHABET = string.digits + string.ascii_uppercase + "*@#"
# ISO 4217: the codes in use, and those withdrawn since 2018, which price histories still hold.
_CURRENCIES = """
AED AFN ALL AMD ANG AOA ARS AUD AWG AZN BAM BBD BDT BGN BHD BIF BMD BND BOB BOV BRL BSD BTN BWP
BYN BZD CAD CDF CHE CHF CHW CLF CLP CNY COP COU CRC CUC CUP CVE CZK DJF DKK DOP DZD EGP ERN ETB
EUR FJD FKP GBP GEL GHS GIP GMD GNF GTQ GYD HKD HNL HRK HTG HUF IDR ILS INR IQD IRR ISK JMD JOD
JPY KES KGS KHR KMF KPW KRW KWD KYD KZT LAK LBP LKR LRD LSL LYD MAD MDL MGA MKD MMK MNT MOP MRU
MUR MVR MWK MXN MXV MYR MZN NAD NGN NIO NOK NPR NZD OMR PAB PEN PGK PHP PKR PLN PYG QAR RON RSD
RUB RWF SAR SBD SCR SDG SEK SGD SHP SLE SLL SOS SRD SSP STN SVC SYP SZL THB TJS TMT TND TOP TRY
TTD TWD TZS UAH UGX USD USN UYI UYU UYW UZS VED VEF VES VND VUV WST XAD XAF XAG XAU XBA XBB XBC
XBD XCD XCG XDR XOF XPD XPF XPT XSU XTS XUA XXX YER ZAR ZMW ZWG ZWL
"""
_LABEL = r"[^\s@.]+"


def _digit_sum(number: int) -> int:
    return sum(map(int, str(number)))


def _luhn_share(value: int, doubled: int) -> int:
    """What a character adds to an ISIN's sum, given whether its last digit is doubled."""
    digits = map(int, reversed(str(value)))
    return sum(_digit_sum(d * (1 + (doubled + i) % 2)) for i, d in enumerate(digits))


def _sum_is_round(
    text: str, length: int, share: Callable[[int, int], int], doubled: Callable[[int], str]
) -> str:
    size = len(_ALPHABET)
    table = "".join(str(share(value, twice) % 10) for twice in (0, 1) for value in range(size))
    terms = (
        f"CAST(substr('{table}', strpos('{_ALPHABET}', substr({text}, {place}, 1))"
        f" + {size} * {doubled(place)}, 1) AS INTEGER)"
        for place in range(1, length + 1)
    )
    return f"({' + '.join(terms)}) % 10 = 0"


def _isin(text: str) -> str:
    # A letter stands for two digits, so only the digits to the right shift the doubling.
    def doubled(place: int) -> str:
        return f"(length(regexp_replace(substr({text}, {place + 1}), '[A-Z]', '', 'g')) % 2)"

    return _sum_is_round(text, 12, _luhn_share, doubled)


def _cusip(text: str) -> str:
    def share(value: int, twice: int) -> int:
        return _digit_sum(value * (1 + twice))

    return _sum_is_round(text, 9, share, lambda place: literal(1 - place % 2))


FORMATS = {
    "accession_no": r"[0-9]{10}-[0-9]{2}-[0-9]{6}",
    "cik": r"[0-9]{1,10}",
    "currency": "|".join(_CURRENCIES.split()),
    "cusip": r"[0-9A-Z*@#]{8}[0-9]",
    "email": rf"{_LABEL}(\.{_LABEL})*@{_LABEL}(\.{_LABEL})+",
    "isin": r"[A-Z]{2}[0-9A-Z]{9}[0-9]",
    "url": r"([hH][tT][tT][pP][sS]?|[fF][tT][pP])://[^\s/?#]+([/?#]\S*)?",
    "uuid": r"[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}",
}
_CHECK_DIGITS = {"isin": _isin, "cusip": _cusip}


def has_format(text: str, name: str) -> str:
    shaped = matches(text, FORMATS[name])
    if name not in _CHECK_DIGITS:
        return shaped
    return f"CASE WHEN {shaped} THEN {_CHECK_DIGITS[name](text)} ELSE {shaped} END"
