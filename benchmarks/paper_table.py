"""Measure the paper's twelve and the baselines, and print their columns of the table in docs/methods.md.

python benchmarks/paper_table.py STRIPES KINECT/manifest.csv
"""

import argparse
import tempfile

import facet3d

METHODS = ["paper", "baselines"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("stripes", help="the simulated set")
    parser.add_argument("kinect", help="the real frames")
    given = parser.parse_args()
    simulated = facet3d.evaluate(given.stripes, METHODS)
    with tempfile.TemporaryDirectory() as cache:
        four = facet3d.evaluate(given.kinect, METHODS, cache=cache)
        ten = facet3d.evaluate(
            given.kinect, METHODS, protocol="random-sessions", train_sessions=10, cache=cache
        )

    print("| Name | Simulated | Kinect, 4 frames | Kinect, 10 frames | Its EER |", "|---" * 5 + "|", sep="\n")
    on_four = {result.method: with_interval(result.estimates["rank1"]) for result in four}
    for result in simulated:
        real = (with_interval(ten[result.method].estimates[name]) for name in ("rank1", "eer"))
        cells = [f"`{result.method}`", f"{100 * result.rank1:.2f}", on_four.get(result.method, "-"), *real]
        print(f"| {' | '.join(cells)} |")
    for name, evaluation in {"stripes": simulated, "kinect": ten}.items():
        print(f"{name}: {len(evaluation.refusals)} of {len(evaluation.corpus)} scans refused")


def with_interval(estimate: facet3d.Estimate) -> str:
    return f"{100 * estimate.value:.1f} ({100 * estimate.low:.0f} to {100 * estimate.high:.0f})"


if __name__ == "__main__":
    main()
