"""Tells by its name whether a file or folder is data, or something that a tool left beside it."""

import re

DELTA_LOG = "_delta_log"
_TABLE_SUFFIXES = (
    *(".csv", ".tsv", ".parquet", ".xlsx", ".jsonl", ".arrow", ".feather", ".orc", ".avro"),
    *(".gz", ".zip", ".bz2", ".xz", ".zst"),
)
_NOT_DATA = re.compile(
    r"[._].*|~\$.*|readme(\..*)?|.*\.md|thumbs\.db|desktop\.ini|.*_\$folder\$", re.IGNORECASE
)
# Tools leave these beside data. Anything else that a folder's batch leaves out is reported.
_PLAINLY_NOT_DATA = re.compile(
    r"_SUCCESS|_(committed|started)_.*|_(common_|spark_)?metadata|.*\.crc|.*_\$folder\$"
    r"|\.DS_Store|\._.*|\.git.*|\.keep|\.dqgate.*|~\$.*|\.~lock\..*|thumbs\.db|desktop\.ini"
    r"|readme(\.(txt|rst|html|pdf))?|.*\.md",
    re.IGNORECASE,
)


def is_data(name: str, is_folder: bool) -> bool:
    """Returns whether an entry of a folder is part of the batch."""
    if name == DELTA_LOG:  # it must be seen, so that the table's files can be refused
        return True
    if is_folder and "=" in name[1:]:  # a partition's key may start with any character
        return True
    if name.startswith("_") and name.lower().endswith(_TABLE_SUFFIXES):  # such as _GSPC.csv
        return True
    return not _NOT_DATA.fullmatch(name)


def may_hold_data(name: str) -> bool:
    """Returns whether an entry that `is_data` passes over could hold rows, and must be reported."""
    return not _PLAINLY_NOT_DATA.fullmatch(name)
