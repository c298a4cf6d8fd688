"""A suite, replayed over past partitions without a store."""
