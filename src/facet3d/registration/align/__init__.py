"""From a rough placement to a depth image in face axes.

`surface` names the steps: `icp` finds the exact pose, and `resample` makes the image.
"""
