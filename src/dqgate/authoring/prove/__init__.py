"""Breaks copies of healthy data, to show that each check can fail and what the suite misses."""
