"""Train the default matcher's encoder on the project's own simulator. Needs torch; a GPU makes it quick.

    python tools/default_matcher/train.py encoder.safetensors
    python tools/default_matcher/calibrate.py encoder.safetensors

Faces are simulated on the processor's cores while training runs. Each step draws from a fixed
number of them, so the seed, and not the speed of the machine, decides what the network sees.
"""

import argparse
import math
import multiprocessing
import os
import time
from pathlib import Path

import torch
from augmentation import new_faces
from encoder import Encoder, log_likelihood_ratios
from pool import Pool
from samples import SCANS, family
from threadpoolctl import threadpool_limits
from torch import Tensor, nn

from facet3d import tensorfile

FIRST_SHARE = 0.1  # of the people, with whom training starts
REDUNDANCY_COST = 0.004


def loss_of(values: Tensor, precisions: Tensor) -> Tensor:
    """Each genuine pair against the strangers of its own probe, and against those of all probes.

    The first ranks well. The second makes one threshold fit every face and every scan, good or poor.
    """
    ratios = log_likelihood_ratios(values, precisions)
    scan = torch.arange(len(ratios), device=ratios.device)[:, None]
    person = scan // SCANS
    genuine = ratios.gather(1, person * SCANS + (scan + torch.arange(1, SCANS, device=ratios.device)) % SCANS)
    strangers = ratios.masked_fill(person == person.T, -1e4).logsumexp(1, keepdim=True)
    own = nn.functional.softplus(strangers - genuine)
    everyone = nn.functional.softplus(strangers.logsumexp(0) - math.log(len(ratios)) - genuine)

    # Values that repeat each other would waste the template.
    correlations = values.flatten(1).T @ values.flatten(1) / len(values)
    return (own + everyone).mean() / 2 + REDUNDANCY_COST * 2 * correlations.triu(1).square().sum()


def train(settings: argparse.Namespace, pool: Pool) -> None:
    encoder, steps = Encoder().to(pool.device), settings.rounds * settings.steps
    others = [parameter for name, parameter in encoder.named_parameters() if not name.startswith("weights")]
    optimisers = [
        torch.optim.Muon(encoder.weights, 2e-3, weight_decay=0.1, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW(others, 2e-3, weight_decay=0.01),
    ]
    schedules = [
        torch.optim.lr_scheduler.LambdaLR(
            one, lambda step: min((step + 1) / 100, 1, 1.2 * (1 - step / steps))
        )
        for one in optimisers
    ]
    fast_encoder, fast_loss = (
        torch.compile(part, disable=pool.device.type == "cpu") for part in (encoder, loss_of)
    )

    start = time.perf_counter()
    for number in range(settings.rounds):
        pool.fill(FIRST_SHARE + number / settings.rounds if number else FIRST_SHARE / 2)
        losses = []
        count = settings.steps * settings.groups
        for groups in (pool.look_alikes(encoder, count) if number else pool.anyone(count)).split(
            settings.groups
        ):
            loss = fast_loss(*fast_encoder(*new_faces(*pool.scans(groups), encoder.mean_depth)))
            loss.backward()
            nn.utils.clip_grad_norm_(encoder.parameters(), 5)
            for optimiser, schedule in zip(optimisers, schedules, strict=True):
                optimiser.step()
                optimiser.zero_grad()
                schedule.step()
            losses.append(loss.detach())
        loss = torch.stack(losses).mean()
        print(f"round {number + 1}: loss {loss:.3f}, {time.perf_counter() - start:.0f} s", flush=True)
        assert loss.isfinite(), "training has diverged"
        settings.out.write_bytes(tensorfile.pack(*encoder.exported().state()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("out", type=Path)
    parser.add_argument("--families", type=int, default=3400, help="of 32 people with 3 scans each")
    parser.add_argument("--rounds", type=int, default=42, help="each finds look-alikes anew")
    parser.add_argument("--steps", type=int, default=300, help="in a round")
    parser.add_argument("--groups", type=int, default=128, help="of 8 look-alikes, in a step")
    parser.add_argument("--seed", type=int, default=0)
    settings = parser.parse_args()

    threadpool_limits(1)
    family((settings.seed,))  # compiles the kernels once, for all workers
    with multiprocessing.Pool(max((os.cpu_count() or 1) - 2, 1), os.nice, (5,)) as workers:
        families = workers.imap(family, [(settings.seed, number) for number in range(settings.families)])
        torch.manual_seed(settings.seed)
        torch.backends.cudnn.benchmark = True
        device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        train(settings, Pool(families, settings.families, device))


if __name__ == "__main__":
    main()
