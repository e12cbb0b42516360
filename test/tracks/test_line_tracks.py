import json

import numpy as np
import pytest

from mppi_ros.cli.main import main
from mppi_ros.errors import InputError
from mppi_ros.tracks.load import load_track

ANGLES = np.linspace(0, 2 * np.pi, 60, endpoint=False)
ROWS = [f"{10 * np.cos(a):.4f},{10 * np.sin(a):.4f},1.5,0.5" for a in ANGLES]
HEADER = "x_m,y_m,w_tr_right_m,w_tr_left_m"
PLAIN = "\n".join([HEADER, *ROWS])


def csv(points, header="x,y", rest=""):
    return "\n".join([header, *(f"{p.real},{p.imag}{rest}" for p in points)])


@pytest.mark.parametrize(
    "text",
    [
        PLAIN,
        "\r\n".join(ROWS),
        "\ufeff# made today\n# " + PLAIN.replace(",", ", ") + "\n" + ROWS[0],
        "Our track, 2, 2027\n\n" + PLAIN.upper() + "\n,,,\n",
        PLAIN.replace(",", ";").replace(".", ","),
        PLAIN.replace(",", "\t"),
        "\n".join(ROWS).replace(",", "  "),
        "\n".join('"' + row.replace(",", '","') + '",' for row in PLAIN.split("\n")),
        "\n".join(
            ["left_width,right_width,Y (m),X (m)", "m,m,m,m"]
            + [",".join(r.split(",")[::-1]) for r in ROWS]
        ),
        "\n".join(row for row in ROWS for _ in range(2)),
        "\n".join(ROWS * 2 + ROWS[:7]),
    ],
    ids=range(11),
)
def test_a_centre_line_as_people_save_it(write, text):
    track = load_track(write(text))
    assert track.closed and track.length == pytest.approx(20 * np.pi, rel=2e-3)
    assert np.hypot(*track.edges()[0].T) == pytest.approx(9.5, abs=0.01)
    assert np.hypot(*track.edges()[1].T) == pytest.approx(11.5, abs=0.01)
    assert track.start == pytest.approx((10, 0, np.pi / 2), abs=0.01)


def test_a_race_line_keeps_its_speeds_and_takes_the_given_width(write):
    rows = [f"{10 * a};{10 * np.cos(a)};{10 * np.sin(a)};0;0.1;{5 + np.sin(a)};0" for a in ANGLES]
    for header in ("# id\n# s_m; x_m; y_m; psi_rad; kappa_radpm; vx_mps; ax_mps2", ""):
        track = load_track(write("\n".join([header, *rows])), width=1.2)
        assert track.speeds == pytest.approx(5 + track.points[:, 1] / 10, abs=0.01)
        assert track.min_width == pytest.approx(1.2) and not track.bounded


@pytest.mark.parametrize(
    ("points", "closed", "length"),
    [
        ([0, 5], False, 5),
        ([0, 10, 10 + 10j, 10j], False, 30),
        ([0, 10, 10 + 10j, 10j, 0], True, 40),
        ([0, 1, 2, 3, 2.5 + 0.1j, 2 + 0.2j], False, 4.02),  # a cusp
        (10 * np.exp(1j * ANGLES[:50]), False, 51.3),
        (10 * np.exp(1j * ANGLES[:59]), True, 62.8),
    ],
)
def test_open_or_closed(write, points, closed, length):
    track = load_track(write(csv(np.array(points, complex))))
    assert (track.closed, track.length) == (closed, pytest.approx(length, rel=0.01))
    assert track.spline().closed == closed


def test_a_turn_tighter_than_the_half_width_does_not_fold(geometry, write):
    corners = np.array([10, 20, 14 + 12j, 0, 10])
    line = geometry.even(corners, 0.2)[:-1]
    for _ in range(12):
        line = (np.roll(line, 1) + line + np.roll(line, -1)) / 3
    track = load_track(write(csv(line, HEADER, ",0.9,0.9")))
    for edge in track.edges():
        edge = edge @ [1, 1j]
        assert (np.diff(edge) / np.diff(track.points @ [1, 1j])).real.min() > 0
        assert geometry.distance(edge, np.append(line, line[0])) == pytest.approx(0.84, abs=0.08)


def test_a_noisy_log_becomes_smooth(write):
    noise = np.random.default_rng(0).normal(0, 0.01, (1200, 2)) @ [1, 1j]
    track = load_track(write(csv(20 * np.exp(2j * np.pi * np.arange(1200) / 1200) + noise)))
    assert track.closed and track.length == pytest.approx(40 * np.pi, rel=0.005)
    assert track.min_radius > 3


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no track"),
        ("Dear team,\nsee you at 9.\n", "no track"),
        (b"\x89PNG\r\n\x1a\n\0\0", "not a text file"),
        ("image: map.png\nresolution: 0.05\n", "ROS map"),
        ("track:\n  left: [\n", "line 3: not valid YAML"),
        ("track:\n  left:\n  - position: [1, .nan]\n", r"track.left\[0\]"),
        ("cones_left: 3\n", "cones_left: expected a list"),
        (PLAIN.replace(ROWS[3], "1,nan,1,1"), "line 5: expected a number for y"),
        (PLAIN.replace(ROWS[3], "#DIV/0!,1,1,1"), "line 5: expected a number for x"),
        (PLAIN.replace(ROWS[3], "1,1,-1,1"), "line 5: the right width"),
        (PLAIN.replace(ROWS[3], "900,1,1,1"), "doubles back"),
        (PLAIN.replace(ROWS[3], '"1,234",1,1,1', 1), "line 5: 1,234 is ambiguous"),
        (PLAIN.replace("x_m,y_m", "lat,lon"), "columns x and y"),
        (PLAIN.replace("left_m", "left_ft"), "w_tr_left_ft is not understood"),
        (PLAIN.replace(HEADER, HEADER + "\nmm,mm,mm,mm"), "line 2"),
        ("\n".join(row[:-4] for row in ROWS), "3 columns with no header"),
        ("\n".join(f"{np.sin(a)},{-np.cos(a)},{a},2" for a in ANGLES), "4 columns with no header"),
        ("\n".join(sorted(row[:-8] for row in ROWS)), "driving order"),
        ("1,1\n1,1\n1,1", "in metres"),
        ("0,0\n1e8,0", "in metres"),
        ("1,2\n" * 2_000_001, "limit of 8 MB"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_what_is_no_track_is_refused_by_name(write, content, message):
    path = write(content)
    with pytest.raises(InputError, match=message) as error:
        load_track(path)
    assert str(path) in str(error.value)


def test_a_misspelt_name_lists_the_built_in_tracks():
    with pytest.raises(InputError, match="skidpad, acceleration"):
        load_track("skidpda")


def test_the_command(write, tmp_path, capsys):
    picture = tmp_path / "track.png"
    assert main(["track", str(write(PLAIN)), "--json", "--report", str(picture)]) == 0
    result = json.loads(capsys.readouterr().out)
    assert result["closed"] is True and result["min_width"] == pytest.approx(2, abs=0.01)
    assert result["length"] == pytest.approx(62.8, abs=0.1)
    assert picture.read_bytes().startswith(b"\x89PNG")
    assert main(["track", str(tmp_path / "missing.csv")]) == 2
    assert "missing.csv" in capsys.readouterr().err


def test_a_robots_path_keeps_its_cusp_and_its_headings(write):
    out_and_back = np.append(np.linspace(0, 2, 403), np.linspace(2, 0, 403))
    track = load_track(write(csv(out_and_back + 0j, "x,y,yaw", ",3.14")))
    assert not track.closed and track.reverse and track.points[:, 0].max() == 2
    assert track.start[2] == track.end_yaw == 3.14
    with pytest.raises(InputError, match="radians"):
        load_track(write("x,y,yaw\n0,0,0\n0,5,90"))


def test_a_polygon_with_widths_keeps_its_straights(geometry, write):
    square = np.array([25, 50, 50 + 50j, 50j, 0, 25])
    track = load_track(write(csv(square, HEADER, ",2,2")))
    for edge in track.edges():
        room = geometry.distance(edge @ [1, 1j], square)
        assert np.percentile(room, [10, 100]) == pytest.approx(2, abs=0.03)
