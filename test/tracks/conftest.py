"""Generated tracks whose truth is known, and geometry that shares no code with the product."""

from types import SimpleNamespace

import numpy as np
import pytest
from scipy.spatial import KDTree


def xy(points):
    return np.stack([points.real, points.imag], axis=-1)


def even(line, spacing):
    along = np.append(0, np.cumsum(abs(np.diff(line))))
    return np.interp(np.linspace(0, along[-1], round(along[-1] / spacing) + 1), along, line)


def distance(points, line):
    """From each of the (complex) points to the polyline, to within a few mm."""
    return KDTree(xy(even(line, 0.02))).query(xy(points))[0]


def layout(seed, shape="loop"):
    """A random `loop`, `eight` or `open` lane: its centre line, and its cones in driving order."""
    rng = np.random.default_rng(seed)
    u = np.linspace(0, 2 * np.pi, 1500)
    while True:
        width, size = rng.uniform(3, 5), rng.uniform(25, 40)
        line = size * (np.sin(u) + 0.5j * np.sin(2 * u) if shape == "eight" else np.exp(1j * u))
        for k in range(2, 7):
            wave = np.exp(1j * (rng.choice([-k, k]) * u + rng.uniform(0, 7)))
            line = line + rng.uniform(0, 5 if shape == "eight" else 14) / k * wave
        line = even(line, 0.25)
        heading = np.unwrap(np.angle(np.gradient(line)))
        if abs(np.diff(heading)).max() < 0.25 / (width / 2 + 1.5):
            break
    if shape == "open":
        line, heading = line[: len(line) * 2 // 3], heading[: len(line) * 2 // 3]
    spacing, cones = rng.uniform(2.5, 5), {}
    for colour, side in (("blue", 1), ("yellow", -1)):
        edge = even(line + side * 0.5j * width * np.exp(1j * heading), spacing)
        edge = edge[distance(edge, line) > 0.45 * width]  # none on a road that crosses
        cones[colour] = edge + rng.normal(0, 0.05, (len(edge), 2)) @ [1, 1j]
    return SimpleNamespace(line=line, width=width, length=0.25 * (len(line) - 1), cones=cones)


@pytest.fixture(scope="session")
def geometry():
    return SimpleNamespace(xy=xy, even=even, distance=distance, layout=layout)


@pytest.fixture
def write(tmp_path):
    def write(content, name="track.txt"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.fixture
def cone_file(write):
    """Writes {tag: complex points} as an EUFS file, with the rows shuffled."""

    def cone_file(cones, extra=""):
        rows = [f"{tag},{p.real:.3f},{p.imag:.3f},0" for tag, group in cones.items() for p in group]
        np.random.default_rng(0).shuffle(rows)
        return write("\n".join(["tag,x,y,direction", *rows, extra]))

    return cone_file
