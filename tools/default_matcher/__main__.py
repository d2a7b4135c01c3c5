"""Build the default matcher on the CPU. Run it again after an interruption, or with more steps.

git show 126e10f:src/facet3d/data/default.safetensors > start.safetensors
python -m tools.default_matcher WORK_FOLDER start.safetensors --ict ICT_CHECKOUT
"""

import argparse
from pathlib import Path

from facet3d import tensorfile
from facet3d.matching import Model
from tools.default_matcher.calibrate import calibration
from tools.default_matcher.export import exported
from tools.default_matcher.render import render
from tools.default_matcher.train import load_sites, train
from tools.world.sites import World


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path, help="for the training faces (2.4 GB) and the checkpoint")
    parser.add_argument("start", type=Path, help="the default model to continue from, of any release")
    parser.add_argument("--ict", type=Path, help="a checkout of ICT-VGL/ICT-FaceKit")
    parser.add_argument("--out", type=Path, default=tensorfile.DATA / "default.safetensors")
    parser.add_argument("--stock", type=int, default=800, help="of expressions, hairstyles and so on")
    parser.add_argument("--sites", type=int, default=2600, help="of 16 people with 3 scans each")
    parser.add_argument(
        "--steps", type=int, default=1300, help="of 192 scans; the rate falls in the second half"
    )
    parser.add_argument("--calibration-sites", type=int, default=16)
    parser.add_argument("--calibration-people", type=int, default=200, help="at each site")
    settings = parser.parse_args(arguments)

    world = World(settings.ict, 0, settings.stock)
    render(world, settings.folder, settings.sites)
    sites = load_sites(settings.folder)
    encoder = train(sites, settings.start, settings.folder / "checkpoint.pt", settings.steps)
    matcher = exported(encoder, sites[:192])
    Model(
        "default",
        matcher,
        calibration(matcher, world, settings.calibration_sites, settings.calibration_people),
    ).save(settings.out)


if __name__ == "__main__":
    main()
