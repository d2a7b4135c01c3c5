"""A door with a RealSense camera, which decides once each time somebody steps up to it.

    pip install httpx numpy pyrealsense2
    FACET3D_DEVICE_KEY=... python door.py https://faces.example.org:8000

Each decision is another chance for a stranger to match: asking on every frame would give them 30 chances
a second. So a few frames go as one burst, and the door then waits until the person has left.
"""

import itertools
import json
import os
import sys

import httpx
import numpy as np

NEAREST, FARTHEST = 0.25, 0.9  # metres
FRAMES_TO_SETTLE = 10
FRAMES_TO_LEAVE = 30  # Longer than a glance away, or a dropout of the sensor.
BURST, EVERY = 4, 3  # Four frames, a tenth of a second apart.
TRIES = 3

CUES = {
    "too_far": "Come closer.",
    "turned": "Look at the camera.",
    "cut_off": "Stand in the middle.",
    "occluded": "Uncover your face.",
    "multiple_faces": "One at a time, please.",
    "mixed_burst": "One at a time, please.",
}


def watch(frames, camera, client, say=print):
    """Yield one decision for each approach: a name, or None. `frames` are arrays of 16-bit depth."""
    frames = iter(frames)
    for frame in frames:
        if somebody_in(frame, camera):
            stay = until_they_leave(frames, camera)
            yield decide(stay, camera, client, say)
            for _ in stay:
                pass


def somebody_in(frame, camera):
    """Whether something fills a tenth of the middle of the picture, at arm's length."""
    rows, columns = frame.shape
    metres = frame[rows // 4 : -rows // 4 : 4, columns // 4 : -columns // 4 : 4] * camera["depth_scale"]
    return np.mean((metres > NEAREST) & (metres < FARTHEST)) > 0.1


def until_they_leave(frames, camera):
    empty = 0
    for frame in frames:
        empty = 0 if somebody_in(frame, camera) else empty + 1
        if empty == FRAMES_TO_LEAVE:
            return
        if not empty:
            yield frame


def decide(stay, camera, client, say):
    """A refused burst was compared with nobody, so trying again after one costs no safety."""
    for _ in range(TRIES):
        burst = list(itertools.islice(stay, FRAMES_TO_SETTLE, FRAMES_TO_SETTLE + BURST * EVERY, EVERY))
        if not burst:
            break
        scans = [("scan", ("frame.raw", frame.astype("<u2").tobytes())) for frame in burst]
        try:
            reply = client.post(
                "/v1/identify", files=[*scans, ("camera", ("camera.json", json.dumps(camera)))]
            )
        except httpx.TransportError:
            say("The service cannot be reached.")
            break
        if reply.is_success:
            return reply.json()["name"]
        if reply.status_code != 422:
            say(f"The service is not available (status {reply.status_code}).")
            break
        error = reply.json()["error"]
        say(CUES.get(error.get("hint", error["code"]), "Face the camera."))
    return None


def main(url):
    import pyrealsense2 as rs

    pipeline, config = rs.pipeline(), rs.config()
    config.enable_stream(rs.stream.depth, 640, 480, rs.format.z16, 30)
    profile = pipeline.start(config)
    lens = profile.get_stream(rs.stream.depth).as_video_stream_profile().get_intrinsics()
    camera = {name: getattr(lens, name) for name in ("width", "height", "fx", "fy", "ppx", "ppy")}
    camera["depth_scale"] = profile.get_device().first_depth_sensor().get_depth_scale()
    # Copies, because the camera uses its buffers again.
    frames = (np.array(pipeline.wait_for_frames().get_depth_frame().get_data()) for _ in itertools.count())
    headers = {"Authorization": f"Bearer {os.environ['FACET3D_DEVICE_KEY']}"}
    try:
        with httpx.Client(base_url=url, headers=headers) as client:
            for name in watch(frames, camera, client):
                print("Not recognised. Step away to try again." if name is None else f"Welcome, {name!r}.")
    finally:
        pipeline.stop()


if __name__ == "__main__":
    main(sys.argv[1])
