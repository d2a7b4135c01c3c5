"""From raw scores to false match rates.

`impostors` scores strangers under each condition, and `curve` turns those scores into a calibration.
`degradation` makes the poor scans that it must have seen, and `normalisation` evens out their scores.
"""
