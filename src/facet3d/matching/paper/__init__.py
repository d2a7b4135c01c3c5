"""The paper's methods, and users' own of the same form.

`names` lists them, and the baselines. `extractor` turns a face into features, `covariance` learns how
those vary, `mahalanobis` compares them, and `ranking` fuses the blocks' ranks.
"""
