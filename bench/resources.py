"""What a user waits for and pays in memory: start-up, a refusal, and a million calls."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from mppi_ros.backends.choice import gpu_present
from mppi_ros.ros.isolation import child, node_command, private_domain
from mppi_ros.settings.files import load
from mppi_ros.sim.timing import set_up

RACE = Path(__file__).with_name("race.yaml")
CALLS = 1_000_000


def seconds_of(arguments, status, environment=None):
    start = time.perf_counter()
    command = [sys.executable, "-m", "mppi_ros", *arguments]
    result = subprocess.run(command, capture_output=True, text=True, env=environment)
    if result.returncode != status:
        raise SystemExit(result.stderr)
    return time.perf_counter() - start


def seconds_to_ready(environment):
    """From starting the node's process to its `ready` in the log."""
    start = time.perf_counter()
    command = [*node_command("controller"), "--ros-args", "-p", "command.type:=array"]
    with child(command, stderr=subprocess.PIPE, env=environment) as node:
        if not any(line.endswith(b": ready\n") for line in node.stderr):
            raise SystemExit("the node did not start")
        return time.perf_counter() - start


def resident_kib():
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE") // 1024


def growth_kib():
    controller, body = set_up(load(RACE, {"mppi.samples": 128}))
    for call in range(1000 + CALLS):
        if call == 1000:
            before = resident_kib()
        controller.generate_action(body.state, 0.01 * call)
    return resident_kib() - before


def gpu_megabytes():
    """What a controller of 1,048,576 samples takes, beyond CUDA's own context."""
    from numba import cuda

    free = cuda.current_context().get_memory_info().free
    controller, body = set_up(load(RACE, {"mppi.samples": 2**20}))
    controller.generate_action(body.state, 0.0)
    return (free - cuda.current_context().get_memory_info().free) / 1e6


def main():
    with tempfile.TemporaryDirectory() as cache, private_domain() as domain:
        environment = os.environ | domain | {"NUMBA_CACHE_DIR": cache}
        for name in ("the first time", "afterwards"):
            print(f"node, start to ready, {name}: {seconds_to_ready(environment):.1f} s")
    print(f"mppi --help: {seconds_of(['--help'], 0):.2f} s")
    print(f"a misspelt parameter: {seconds_of(['sim', '--set', 'mppi.sampels=9'], 2):.2f} s")
    print(f"a missing track: {seconds_of(['sim', '--track', 'nowhere.csv'], 2):.2f} s")
    if gpu_present():
        print(f"GPU memory for race 1,048,576 x 16: {gpu_megabytes():.0f} MB")
    print(f"growth over {CALLS:,} calls: {growth_kib()} KiB")


if __name__ == "__main__":
    main()
