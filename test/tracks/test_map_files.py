import numpy as np
import pytest
import yaml
from PIL import Image

from mppi_ros.errors import InputError
from mppi_ros.tracks.maps import load_map, read_map

PIXELS = np.array([[0, 254, 205], [255, 100, 40]], np.uint8)  # the top row first


@pytest.fixture
def map_file(tmp_path):
    def map_file(pixels=PIXELS, name="map.pgm", **keys):
        Image.fromarray(pixels).save(tmp_path / name)
        document = {"image": name, "resolution": "5e-2", "origin": [1, 2, 0.5], "negate": 0}
        document |= {"occupied_thresh": 0.65, "free_thresh": 0.196}
        (tmp_path / "map.yaml").write_text(yaml.dump(document | keys))
        return tmp_path / "map.yaml"

    return map_file


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ({}, [[0, -1, 100], [100, 0, -1]]),
        ({"negate": True}, [[100, -1, 0], [0, 100, 100]]),
        ({"mode": "scale"}, [[0, 91, 100], [100, 0, 0]]),
        ({"mode": "raw"}, [[-1, 100, 40], [0, -1, -1]]),
        ({"occupied_thresh": 0.5, "free_thresh": 0.25}, [[0, 100, 100], [100, 0, 0]]),
        ({"pixels": PIXELS.astype(np.uint16) * 257, "name": "a.png"}, [[0, -1, 100], [100, 0, -1]]),
        ({"pixels": np.dstack([PIXELS] * 3 + [PIXELS * 0]), "name": "a.png"}, [[-1] * 3] * 2),
    ],
)
def test_pixels_become_occupancy_with_the_bottom_row_first(map_file, keys, expected):
    grid = load_map(map_file(**keys))
    assert grid.occupancy.tolist() == expected
    assert (grid.resolution, tuple(grid.origin)) == (0.05, (1, 2, 0.5))


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"image": None}, "no key 'image'"),
        ({"image": "gone.png"}, "gone.png: No such file"),
        ({"image": "map.yaml"}, "cannot identify"),
        ({"resolution": 0}, "resolution"),
        ({"origin": [0, 0]}, "origin"),
        ({"mode": "binary"}, "trinary, scale, raw"),
        ({"free_thresh": 0.9}, "must be below"),
    ],
)
def test_bad_maps_are_refused_with_the_reason(map_file, keys, message):
    with pytest.raises(InputError, match=f"map.yaml: .*{message}"):
        read_map(map_file(**keys))


@pytest.mark.parametrize(("size", "message"), [(9000, "limit"), (90000, "limit"), (90, "image")])
def test_a_huge_or_cut_off_image(map_file, write, size, message):
    path = map_file()
    write(f"P5 {size} {size} 255\n\0", "map.pgm")
    with pytest.raises(InputError, match=message):
        read_map(path)


def test_a_public_centre_line_lies_in_its_maps_free_space(shared):
    folder = shared / "tracks/f1tenth_benchmarks"
    occupancy, resolution, origin = read_map(folder / "aut.yaml")
    points = np.loadtxt(folder / "aut_centerline.csv", delimiter=",")[:, :2]
    column, row = ((points - origin[:2]) / resolution).astype(int).T
    assert not occupancy[row, column].any() and occupancy.mean() > 50
