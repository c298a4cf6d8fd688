"""One screen and one report for many datasets, or for many partitions of one."""
