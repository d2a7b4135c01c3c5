"""From scores to error rates.

`counts` passes over the scores once, with the loops in `kernels`. `rates` turns the counts into a Result,
with intervals from `bootstrap`.
"""
