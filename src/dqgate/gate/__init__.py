"""The gate: it records each run, releases or quarantines its data, and tells people of it.

Start with `service.py`, which has one method for each command. `pipeline/` takes several
datasets, periods or parts through those.
"""
