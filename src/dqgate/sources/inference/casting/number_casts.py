"""SQL that reads numbers from text."""

from dqgate.checks.exact import decimal_shape
from dqgate.sources.inference import value_formats
from dqgate.sources.inference.casting.target import CastTarget
from dqgate.sources.inference.casting.text_format import TextFormat
from dqgate.sources.inference.casting.text_sql import extracted, matches_padded
from dqgate.sql import matches, only_if, replaced


def to_number(text: str, target: CastTarget, text_format: TextFormat) -> str:
    """Returns SQL for the number, which is NULL where the target's type cannot hold it."""
    is_number, plain = _test_and_plain_text(text, text_format)
    double = f"TRY_CAST({plain} AS DOUBLE)"
    if target.type == "integer":
        value = within_limits(whole_number(plain, target.sql_type), target)
    elif shape := decimal_shape(target.sql_type):
        _, scale = shape
        fits = f"{decimal_places(plain)} <= {scale}"
        value = only_if(fits, f"TRY_CAST({plain} AS {target.sql_type})")
    else:
        value = f"nullif(nullif({double}, CAST('inf' AS DOUBLE)), CAST('-inf' AS DOUBLE))"
    return only_if(is_number, value)


def plain_number(text: str, text_format: TextFormat) -> str:
    """Returns SQL for a number as a program would write it, which is NULL for other text."""
    return only_if(*_test_and_plain_text(without_currency(text, text_format), text_format))


def without_currency(text: str, text_format: TextFormat) -> str:
    """Returns SQL that rewrites -$5 as -5, and leaves what is no amount as it is."""
    if text_format.currency:
        for pattern in value_formats.with_currency(text_format.currency):
            text = replaced(text, pattern, r"\1\2")
    return text


def decimal_places(plain: str) -> str:
    """Returns SQL for how many decimal places a `plain_number` needs."""
    places = extracted(plain, r"\.(\d*[1-9])")
    exponent = extracted(plain, r"[eE]([+-]?\d+)")
    return f"(length({places}) - coalesce(TRY_CAST({exponent} AS BIGINT), 0))"


def with_plain_minus(text: str) -> str:
    """Returns SQL that rewrites (5) and 5- as -5, and leaves other text as it is."""
    pattern = f"^{value_formats.PAD}(?:{value_formats.OTHER_MINUS}){value_formats.PAD}$"
    return replaced(text, pattern, r"-\1\2\3")


def within_limits(integer: str, target: CastTarget) -> str:
    """Returns SQL for the integer, which is NULL beyond 64 bits if the target says so."""
    if target.sql_type == "BIGINT" or not target.within_64_bits:
        return integer
    return only_if(f"{integer} BETWEEN {-(2**63)} AND {2**64 - 1}", integer)


def _test_and_plain_text(text: str, text_format: TextFormat) -> tuple[str, str]:
    """Returns SQL for whether the text is a number, and for it as a program would write it."""
    if text_format.other_minus:
        text = with_plain_minus(text)
    plain = replaced(text, f"[{text_format.thousands}{value_formats.BLANK_CLASS}]")
    if text_format.decimal == ",":
        plain = f"replace({plain}, ',', '.')"
    pattern = value_formats.number(text_format.decimal, text_format.thousands)
    return matches_padded(text, pattern), plain


def whole_number(plain: str, sql_type: str) -> str:
    """Returns SQL for a whole number, which may be written as 12, 12.0 or 1.2e1."""
    digits = f"TRY_CAST({extracted(plain, '^([+-]?[0-9]+)')} AS {sql_type})"
    if sql_type.startswith("DECIMAL"):  # Other engines read text with 18 decimal places.
        digits = f"round({digits}, 0)"
    exact = f"TRY_CAST({plain} AS DECIMAL(38, 18))"  # A double would round 2**53 + 1.
    # The cast rounds a number with more places, such as 1e-999, and could make it whole.
    is_not_rounded = f"{decimal_places(plain)} <= 18 OR {matches(plain, '[+-]?[0.]+[eE].*')}"
    is_whole = f"{exact} = trunc({exact}) AND ({is_not_rounded})"
    return (
        f"CASE WHEN {matches(plain, '[+-]?[0-9]+(?:[.]0*)?')} THEN {digits}"
        f" WHEN {is_whole} THEN TRY_CAST({exact} AS BIGINT) END"
    )
