"""Times mppi_ros, JAX and pytorch-mppi on the same problems, on the hardware that is present.

Every row also drives its problem, and says whether it solved it. The exit status is 1 if one did
not.
"""

import argparse
import json
import math
import os
import subprocess
import sys
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import NamedTuple

import numpy as np
from problems.peers import jax_controller, torch_controller

from mppi_ros.backends.choice import gpu_present
from mppi_ros.settings.files import load
from mppi_ros.sim.bodies import make_body
from mppi_ros.sim.timing import set_up, time_calls

HERE = Path(__file__).parent
EXAMPLES = HERE.parent / "examples"
ROOM = {"map.file": f"{EXAMPLES}/room.yaml", "track.file": f"{EXAMPLES}/room_path.csv"}
PEERS = {"jax": jax_controller, "pytorch-mppi": torch_controller}
# Another process, which prints a line once it is under way.
LOADS = {
    "cpu": "print(flush=True)\nwhile True: pass",
    "cuda": "import torch\na = torch.rand(4096, 4096, device='cuda')\n(a @ a).sum().item()\n"
    "print(flush=True)\nwhile True: (a @ a).sum().item()",
}


class Case(NamedTuple):
    device: str
    problem: str
    samples: int | None  # None: as the file has it
    controller: str = "mppi_ros"
    condition: str = ""  # paced: 10 ms of sleep before each call; loaded: beside another process


def cases(device):
    goals = [("goal", 2048), ("goal", 16_384)]
    first = [("race", 65_536), *goals]
    if device == "cuda":
        yield from (Case(device, *row) for row in first)
        yield from (Case(device, *row) for row in [("race", 2**20), ("formula_student", 65_536)])
        yield from (Case(device, name, None) for name in ("formula_student", "diff_drive"))
        yield from (Case(device, *row, condition="paced") for row in first)
        yield Case(device, "race", 65_536, condition="loaded")
    else:
        yield from (Case(device, *row) for row in first)
        yield from (Case(device, name, None) for name in ("formula_student", "diff_drive"))
        yield from (Case(device, "formula_student", None, condition=c) for c in ("paced", "loaded"))
    yield from (Case(device, *row, peer) for peer in PEERS for row in goals)


def solved(problem, states):
    """Whether the drive did what the problem asks. Its first four seconds are enough to tell."""
    if problem == "goal":  # 4 s at full speed with no heading error gain 1.33 m
        gained = math.dist(states[0][:2], (10, 10)) - math.dist(states[199][:2], (10, 10))
        return gained > 0.9 and abs(states[199].yaw) < 0.4
    if problem == "race":
        late = np.array([(math.hypot(s.x, s.y) - 30, s.speed - 4) for s in states[100:]])
        return bool(np.abs(late).max() < 0.3)
    return max(state.speed for state in states) > (10 if problem == "formula_student" else 0.9)


@contextmanager
def other_process(device):
    with subprocess.Popen([sys.executable, "-c", LOADS[device]], stdout=subprocess.PIPE) as process:
        try:
            if not process.stdout.readline():
                raise RuntimeError("the process that loads the machine did not start")
            yield
        finally:
            process.kill()


def measure(case):
    config = HERE / f"{case.problem}.yaml"
    overrides = {"backend": case.device} | ({"mppi.samples": case.samples} if case.samples else {})
    overrides |= ROOM if case.problem == "diff_drive" else {}
    settings = load(config if config.exists() else case.problem, overrides)
    if case.controller in PEERS:
        act, body = PEERS[case.controller](settings, case.device), make_body(settings)
    else:
        controller, body = set_up(settings)
        act = controller.generate_action
    slow = case.controller in PEERS or (case.device, case.problem) == ("cpu", "race")
    pause = 0.01 if case.condition == "paced" else 0.0
    calls = 200 if slow else 300 if pause else 1000
    with other_process(case.device) if case.condition == "loaded" else nullcontext():
        timing = time_calls(act, body, calls, pause)
    size = {"samples": settings.mppi.samples, "steps": settings.mppi.steps}
    return (
        case._asdict() | size | timing.summary() | {"solved": solved(case.problem, timing.states)}
    )


def hardware(devices):
    lines = subprocess.run(["lscpu"], capture_output=True, text=True).stdout.splitlines()
    cpu = next(line.split(":")[1].strip() for line in lines if line.startswith("Model name"))
    found = {"cpu": f"{len(os.sched_getaffinity(0))} cores of {cpu}"}
    if "cuda" in devices:
        from numba import cuda

        found["cuda"] = str(cuda.get_current_device().name)
    return found


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=["cuda", "cpu"], help="only this one")
    parser.add_argument("--no-peers", action="store_true", help="only mppi_ros")
    parser.add_argument("--json", action="store_true", help="print one JSON object")
    args = parser.parse_args()
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    devices = [args.device] if args.device else ["cuda"] * gpu_present() + ["cpu"]
    chosen = [c for d in devices for c in cases(d) if not (args.no_peers and c.controller in PEERS)]
    report, out = (
        {"hardware": hardware(devices), "rows": []},
        sys.stderr if args.json else sys.stdout,
    )
    line = "{:6} {:16} {:>16} {:13} {:7} {:>10} {:>10} {:>8}  {}".format
    print(*report["hardware"].values(), sep="; ", file=out)
    print(
        line("", "problem", "size", "controller", "", "median us", "p99 us", "x ours", "solved"),
        file=out,
    )
    ours = {}
    # The peers come last: their thread pools keep spinning after a call.
    for case in sorted(chosen, key=lambda case: case.controller in PEERS):
        row = measure(case)
        report["rows"].append(row)
        ratio = row["p50_us"] / ours.setdefault(case[:3], row["p50_us"])
        cells = (*case[:2], f"{row['samples']:,} x {row['steps']}", *case[3:], row["p50_us"])
        relative = f"{ratio:.1f}" if case.controller in PEERS else ""
        print(
            line(*cells, row["p99_us"], relative, "yes" if row["solved"] else "NO"),
            file=out,
            flush=True,
        )
    if args.json:
        print(json.dumps(report))
    return 0 if all(row["solved"] for row in report["rows"]) else 1


if __name__ == "__main__":
    sys.exit(main())
