"""From scores to thresholds, error rates and reports."""
