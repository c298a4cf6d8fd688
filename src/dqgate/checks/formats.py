"""The named formats of `pattern`. Check digits are computed in SQL, so every engine has them."""

import string
from collections.abc import Callable

from dqgate import expr
from dqgate.expr import Expr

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


def _isin_term(value: int, doubled: bool) -> int:
    """Returns what a character adds to an ISIN's sum, given whether its last digit is doubled."""
    total = 0
    for digit in reversed(str(value)):
        total += _digit_sum(2 * int(digit)) if doubled else int(digit)
        doubled = not doubled
    return total


def _cusip_term(value: int, doubled: bool) -> int:
    return _digit_sum(2 * value if doubled else value)


def _check_digit_fits(text: Expr, term: Callable[[int, bool], int], doubled: list[Expr]) -> Expr:
    """Returns whether the terms of the characters add up to a multiple of 10.

    `doubled` has an expression for each character: 1 where it is doubled, and 0 where it is not.
    """
    # The SQL looks each term up in this string of digits: first the plain terms, then the doubled.
    size = len(_ALPHABET)
    table = "".join(
        str(term(value, is_doubled) % 10) for is_doubled in (False, True) for value in range(size)
    )
    terms = []
    for place, is_doubled in enumerate(doubled, 1):
        character = expr.call("substr", text, place, 1, type="text")
        index = expr.call("strpos", _ALPHABET, character, type="integer")
        position = expr.arithmetic(index, "+", expr.arithmetic(size, "*", is_doubled))
        terms.append(expr.cast(expr.call("substr", table, position, 1, type="text"), "INTEGER"))
    return expr.compare(expr.arithmetic(_sum(terms), "%", 10), "=", 0)


def _sum(terms: list[Expr]) -> Expr:
    """Returns the sum of the terms. Adding by halves keeps the brackets shallow for SQL parsers."""
    if len(terms) == 1:
        return terms[0]
    middle = len(terms) // 2
    return expr.arithmetic(_sum(terms[:middle]), "+", _sum(terms[middle:]))


def _isin_fits(text: Expr) -> Expr:
    doubled = []
    for place in range(1, 13):
        # A letter stands for two digits, so only the digits to the right shift the doubling.
        to_the_right = expr.call("substr", text, place + 1, type="text")
        digits = expr.call("regexp_replace", to_the_right, "[A-Z]", "", "g", type="text")
        doubled.append(expr.arithmetic(expr.call("length", digits, type="integer"), "%", 2))
    return _check_digit_fits(text, _isin_term, doubled)


def _cusip_fits(text: Expr) -> Expr:
    every_second = [expr.constant(index % 2) for index in range(9)]
    return _check_digit_fits(text, _cusip_term, every_second)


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
_CHECK_DIGITS = {"isin": _isin_fits, "cusip": _cusip_fits}


def has_format(text: Expr, name: str) -> Expr:
    """Returns whether the text has the format of that name, with its check digit if it has one."""
    has_shape = expr.matches(text, FORMATS[name])
    if name not in _CHECK_DIGITS:
        return has_shape
    return expr.if_else(has_shape, _CHECK_DIGITS[name](text), has_shape)
