"""Confidence intervals for error rates, when frames of one subject are not independent."""

import numpy as np
from scipy.special import betaincinv

CONFIDENCE = 0.95


def rate_interval(errors: np.ndarray, clusters: np.ndarray) -> list[float] | None:
    """A Clopper-Pearson interval at the effective sample size (Korn and Graubard's method).

    That size comes from how much the clusters' rates vary. With no error, or only errors, there is no
    variation to measure, and each cluster counts as a single trial.
    """
    if not len(errors):
        return None
    _, member, sizes = np.unique(clusters, return_inverse=True, return_counts=True)
    rate, trials = float(errors.mean()), float(len(sizes))
    if 0 < rate < 1 and len(sizes) > 1:
        residuals = np.bincount(member, errors) - rate * sizes
        variance = len(sizes) / (len(sizes) - 1) * float(residuals @ residuals) / len(errors) ** 2
        trials = float(np.clip(rate * (1 - rate) / max(variance, 1e-300), len(sizes), len(errors)))
    tail, failures = (1 - CONFIDENCE) / 2, rate * trials
    low = betaincinv(failures, trials - failures + 1, tail) if rate > 0 else 0
    high = betaincinv(failures + 1, trials - failures, 1 - tail) if rate < 1 else 1
    return [float(low), float(high)]
