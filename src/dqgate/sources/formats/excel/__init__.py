"""Excel workbooks."""

OLD_EXCEL = b"\xd0\xcf\x11\xe0"  # the first bytes of an xls file
