"""Commands that take several datasets, periods or parts at once."""
