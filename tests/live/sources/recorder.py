"""Record with pyrealsense2's software device.

Releases that write .db3 no longer write .bag. old.bag is `python recorder.py` under pyrealsense2 2.56.5.
"""

import time

import numpy as np
import pyrealsense2 as rs

SERIAL, FPS = "123456", 30


def counting(frames):
    """Frames whose depths tell their number."""
    return [np.arange(24 * 32, dtype=np.uint16).reshape(24, 32) + 1000 + number for number in range(frames)]


def record(path, depths, focal=40, metres=0.0001, pause=0.002, kind="depth"):
    height, width = depths[0].shape
    lens = filled(rs.intrinsics(), width=width, height=height, fx=focal, fy=focal)
    filled(lens, ppx=(width - 1) / 2, ppy=(height - 1) / 2)
    filled(lens, model=rs.distortion.brown_conrady, coeffs=[1 / 128, 0, 0, 0, 0])
    stream = filled(rs.video_stream(), width=width, height=height, fps=FPS, bpp=2, intrinsics=lens)
    filled(stream, type=getattr(rs.stream, kind), fmt=rs.format.z16 if kind == "depth" else rs.format.y16)

    device = rs.software_device()
    device.register_info(rs.camera_info.serial_number, SERIAL)
    sensor = device.add_sensor("Stereo Module")
    sensor.add_read_only_option(rs.option.depth_units, metres)
    profile = sensor.add_video_stream(stream, True)
    recorder = rs.recorder(str(path), device)
    [recorded] = recorder.query_sensors()
    recorded.open(profile)
    recorded.start(lambda frame: None)
    for number, depth in enumerate(depths):
        frame = filled(rs.software_video_frame(), pixels=depth, bpp=2, stride=2 * width, depth_units=metres)
        filled(frame, profile=profile.as_video_stream_profile(), frame_number=70 + number)
        # As on a real camera, the first frames are stamped by its own clock.
        domain, start = (
            (rs.timestamp_domain.global_time, 2e12) if number > 2 else (rs.timestamp_domain(0), 50)
        )
        sensor.on_video_frame(filled(frame, domain=domain, timestamp=start + 1000 * number / FPS))
        time.sleep(pause)
    time.sleep(0.2)
    recorded.stop()
    recorded.close()
    return path


def filled(structure, **values):
    for name, value in values.items():
        setattr(structure, name, value)
    return structure


if __name__ == "__main__":
    record("old.bag", counting(12))
