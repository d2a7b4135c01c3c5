"""From scans to scores.

`encoding` registers the scans and keeps what the methods need, `fitting` lets the methods learn, `splits`
enrols and probes, and `comparisons` hands over the scores a block at a time. `scorefile` reads other
systems' scores into the same form, and `degradations` spoils probes for the robustness study.
"""
