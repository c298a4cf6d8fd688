"""Plan, measure, judge."""
