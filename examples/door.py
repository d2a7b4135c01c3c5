"""A door with a RealSense camera, whose visitors a service decides on. docs/live.md sets both up.

FACET3D_DEVICE_KEY=... python door.py https://faces.example.org:8000 realsense
"""

import os
import sys

from facet3d.live import watch

CUES = {
    "too_far": "Come closer.",
    "too_near": "Step back a little.",
    "turned": "Look at the camera.",
    "cut_off": "Stand in the middle.",
    "occluded": "Uncover your face.",
}

url, source = sys.argv[1:]
for event in watch(url, source, key=os.environ["FACET3D_DEVICE_KEY"]):
    if event.event == "cue":
        print(CUES[event.hint])
    elif event.event == "decision" and event.status == "match":
        print(f"Welcome, {event.name!r}.")  # Open the door here.
    elif event.event == "decision":
        print("Not recognised. Step away to try again.")
