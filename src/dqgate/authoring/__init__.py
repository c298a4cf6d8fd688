"""Tools for getting to know data, and for writing its suite."""
