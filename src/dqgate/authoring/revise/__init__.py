"""Proposes changes to the suite of a dataset from its recent runs, for `suggest --dataset`."""
