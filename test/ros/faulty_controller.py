"""`mppi_controller`, with faults that a test switches on by writing a word to a file.

It also says when anything is compiled, or drawn. Usage: faulty_controller.py FILE --ros-args ...
"""

import sys
import threading
import time
import traceback
from pathlib import Path

from numba.core import event

from mppi_ros.core.controller import MppiController
from mppi_ros.ros import display, main

SWITCH = Path(sys.argv.pop(1))


def with_faults(owner, name, faults):
    method = getattr(owner, name)

    def faulty(self, *arguments, **options):
        if fault := faults.get(SWITCH.read_text()):
            fault(self)
        return method(self, *arguments, **options)

    setattr(owner, name, faulty)


def hang(mutex):
    with mutex:
        print("hanging", file=sys.stderr, flush=True)
        while "hangs" in SWITCH.read_text():
            time.sleep(0.01)


def fail(_):
    raise RuntimeError("CUDA_ERROR_LAUNCH_FAILED")


class Compiles(event.Listener):
    def on_start(self, _):
        if threading.current_thread() is not threading.main_thread():  # so after the start
            ours = [frame for frame in traceback.extract_stack() if "mppi_ros" in frame.filename]
            print(f"numba compiles for {ours[-1]}", file=sys.stderr, flush=True)

    def on_end(self, _):
        pass


event.register("numba:compiler_lock", Compiles())  # also taken to load from the cache
with_faults(
    MppiController,
    "generate_action",
    {
        "solver hangs": lambda c: hang(c.mutex),
        "solver fails": fail,
        "solver tells": lambda _: print("solving", file=sys.stderr, flush=True),
    },
)
with_faults(
    display.Display,
    "publish",
    {
        "display hangs": lambda d: hang(d._controller.mutex),
        "display tells": lambda _: print("drawing", file=sys.stderr, flush=True),
    },
)
sys.exit(main.controller())
