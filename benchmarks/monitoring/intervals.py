"""95% confidence intervals for a rate, such as that of false alarms or of caught faults."""

import numpy as np
from scipy.stats import binomtest


def wilson(hits, total):
    """Return the Wilson interval (low, high) of hits / total, for independent cases."""
    interval = binomtest(hits, total).proportion_ci(confidence_level=0.95, method="wilson")
    return float(interval.low), float(interval.high)


def bootstrap(counts, resamples=10_000, seed=0):
    """Return the percentile interval (low, high) of the pooled rate, resampling whole datasets.

    `counts` holds one (hits, total) for each dataset, and those without a case are left out.
    Partitions of one dataset are not independent, which the Wilson interval ignores. With few
    datasets this interval is rough too, and it has no width if they all have the same rate.
    """
    pairs = np.array([(hits, total) for hits, total in counts if total])
    if not len(pairs):
        raise ValueError("no dataset has a case")
    drawn = np.random.default_rng(seed).integers(len(pairs), size=(resamples, len(pairs)))
    hits, totals = pairs[drawn].sum(axis=1).T
    low, high = np.quantile(hits / totals, [0.025, 0.975])
    return float(low), float(high)
