"""CPU time to load 7 km tracks, to turn boundaries into widths, and to score a step."""

import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

from mppi_ros.core.settings import Footprint
from mppi_ros.sim.scoring import Scorer
from mppi_ros.tracks import curves
from mppi_ros.tracks.corridor import boundary_widths
from mppi_ros.tracks.load import load_track


def show(name: str, work: Callable[[], object], per: int = 1) -> None:
    """Prints the median of five runs."""
    times = []
    for _ in range(5):
        began = time.process_time()
        work()
        times.append(time.process_time() - began)
    print(f"{name:44} {1e3 * np.median(times) / per:9.3f} ms")


def main() -> None:
    demo = load_track("demo")
    line = curves.as_complex(demo.points) * 7000 / demo.length
    line, posts = curves.resample(line, True, 5.0), curves.resample(line, True, 4.0)
    normal = 1j * curves.tangents(posts, True)
    files = {
        "7 km centre line, 5 m steps": [f"{p.real},{p.imag},5,5" for p in line],
        "7 km of cones, 4 m apart": [
            f"{tag},{p.real},{p.imag}"
            for tag, side in (("blue", 2), ("yellow", -2))
            for p in posts + side * normal
        ],
    }
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "track.csv")
        for name, rows in files.items():
            path.write_text("\n".join(rows))
            show(name, lambda: load_track(path))

    for name, count in (("20 m", 67), ("257 m", len(demo.points))):
        points, left, right = (values[:count] for values in (demo.points, *demo.edges()))
        arguments = points, False, left[::10], right[::10], 1.5
        show(f"widths from boundaries, {name}", lambda a=arguments: boundary_widths(*a))

    lap = curves.resample(curves.as_complex(demo.points), True, 0.1)
    tangent = curves.tangents(lap, True)
    poses = np.column_stack([curves.as_points(lap + 0.7j * tangent), np.angle(tangent)]).tolist()

    def score() -> None:
        scorer = Scorer(demo, Footprint())
        for step, pose in enumerate(poses):
            scorer.update(step / 200, *pose)

    show("scoring a step, 20 m/s at 200 Hz", score, len(poses))


if __name__ == "__main__":
    main()
