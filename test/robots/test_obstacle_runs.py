"""Closed loops among obstacles. The simulator's exact geometry judges contact."""

import json
from dataclasses import replace

import numpy as np
import pytest

from mppi_ros.cli.main import main
from mppi_ros.driver.status import Reason
from mppi_ros.settings.files import load
from mppi_ros.sim.loop import Simulation
from mppi_ros.tracks.load import load_track

BOX = (2.5 - 0.3j, 3 + 0.3j)
WIDTHS = {"diff_drive": 0.5, "car_like": 0.6}


@pytest.mark.parametrize(
    ("preset", "centre"), [("diff_drive", 0.0), ("diff_drive", 1.5), ("car_like", 0.0)]
)
def test_a_doorway_10_cm_wider_than_the_robot_is_passed(kit, preset, centre):
    grid = kit.doorway(WIDTHS[preset] + 0.1, centre)
    kit.assert_arrived(kit.drive(kit.line(0, 5), grid, preset), 5)


@pytest.mark.parametrize("preset", WIDTHS)
def test_it_stops_before_a_narrower_doorway_and_says_so(kit, preset):
    grid = kit.doorway(WIDTHS[preset] - 0.05, 0.025)
    result = kit.drive(kit.line(0, 5), grid, preset, seconds=10.0)
    assert result.message.startswith("way blocked") and "too narrow" in result.message
    assert not result.contacts and result.points.real.max() < 2.0
    assert abs(result.log["speed"][-1]) < 1e-3


def test_it_stops_where_the_boundaries_are_too_narrow_and_says_so(kit):
    run = kit.simulation(kit.line(0, 5))
    widths = np.where(abs(run.track.points[:, 0] - 3.0) < 0.5, 0.2, 0.6)
    run.driver.set_spline(replace(run.track, left=widths, right=widths).spline())
    result = run.run(1, 20.0)
    assert "the gap ahead is too narrow" in result.message and result.log["x"].max() < 2.6


@pytest.mark.parametrize("preset", WIDTHS)
def test_it_passes_a_box_that_is_squarely_on_the_path_and_rejoins(kit, preset):
    """Both sides are equally good, so the mean of the good plans runs through the box."""
    result = kit.drive(kit.line(0, 7), kit.room(BOX), preset)
    kit.assert_arrived(result, 7)
    assert abs(result.points[result.points.real > 5.5].imag).max() < 0.1


def test_a_plan_through_an_obstacle_is_never_driven(kit):
    """With no cost to steer it away, the check of the plan is all that is left."""
    blind = {f"costs.obstacles.{k}weight": 0.0 for k in ("", "speed_", "collision_")}
    result = kit.drive(kit.line(-1, 5), kit.doorway(0.0), overrides=blind, seconds=8.0)
    assert "violates costs.obstacles" in result.message
    assert not result.contacts and 1.0 < result.points[-1].real < 1.75


def test_a_wall_longer_than_the_horizon_is_passed_at_a_corner_of_the_path(kit):
    wall = (3.2 - 4j, 3.3 + 1.0j)
    kit.assert_arrived(kit.drive(kit.line(0, 3 - 1.5j, 6), kit.room(wall)), 6)


def test_a_detour_does_not_cut_across_to_a_later_stretch(kit):
    result = kit.drive(kit.line(0, 4, 4 + 1j, 1j), kit.room((1.5 - 0.6j, 1.8 + 0.2j)))
    kit.assert_arrived(result, 1j)
    assert abs(result.points - 4).min() < 0.3


def test_it_waits_at_a_blocked_way_and_goes_on_when_that_clears(kit):
    waiting = []

    def open_door(run):
        if run.time == 13.0:
            waiting.append(run.driver.status())
            kit.change_map(run, kit.doorway(1.0))

    kit.assert_arrived(kit.drive(kit.line(0, 5), kit.doorway(0.0), watcher=open_door), 5)
    (status,) = waiting
    assert status.reason is Reason.BLOCKED and status.standing and status.armed


def test_a_detour_is_given_up_when_it_closes_and_the_path_opens(kit):
    def swap_doors(run):
        if run.time == 2.5:
            assert run.plant.pose[1] > 0.7
            kit.change_map(run, kit.doorway(0.8))

    kit.assert_arrived(kit.drive(kit.line(0, 5), kit.doorway(0.8, 2.2), watcher=swap_doors), 5)


def test_a_robot_in_a_dead_end_beside_a_free_path_finds_its_way_out(kit):
    walls = kit.room((1.2 + 0.6j, 3 + 0.7j), (3 + 0.6j, 3.1 + 4j))
    kit.assert_arrived(kit.drive(kit.line(-1.5, 6), walls, start=(2.0, 1.5, 0.0)), 6)


def test_it_brakes_for_what_appears_a_metre_ahead(kit):
    def drop_box(run):
        if run.time == 2.0:
            assert run.plant.state.speed > 0.95
            x = run.plant.pose[0] + 1.0
            kit.change_map(run, kit.room((x - 0.5j, x + 0.3 + 0.5j)))

    kit.assert_arrived(kit.drive(kit.line(0, 6), kit.room(), watcher=drop_box), 6)


@pytest.mark.parametrize("free", [False, True])
def test_unknown_space_is_avoided_unless_declared_free(kit, free):
    result = kit.drive(kit.line(0, 5), kit.room((*BOX, -1), unknown_is_free=free))
    kit.assert_arrived(result, 5)
    berth = abs(result.points[abs(result.points.real - 2.75) < 0.25].imag)
    assert berth.max() < 0.05 if free else berth.min() > 0.55


def test_a_rotated_map_in_utm_coordinates(kit):
    shift, turn = 691_000 + 5_334_000j, np.exp(2.2j)
    grid = kit.doorway(0.6, 0.5)
    corner = shift + turn * complex(*grid.origin[:2])
    result = kit.drive(shift + turn * kit.line(0, 5), grid.at((corner.real, corner.imag, 2.2)))
    kit.assert_arrived(result, shift + turn * 5, 2.2)


def test_a_robot_that_expects_a_map_drives_only_with_a_current_one(kit):
    run = kit.simulation(kit.line(0, 7), overrides={"safety.require_map": True})

    def run_for(seconds, grid):
        run.grid = grid
        for _ in range(round(100 * seconds)):
            run.tick()
        return run.driver.reason, round(run.plant.state.speed, 1)

    assert run_for(1.0, None) == (Reason.NO_MAP, 0.0)
    assert run_for(1.5, kit.room()) == (None, 1.0)
    assert run_for(run.settings.safety.map_timeout + 1.2, None) == (Reason.STALE_MAP, 0.0)


@pytest.mark.parametrize("seed", [3, 4, 5])
def test_generated_courses(kit, monkeypatch, seed):
    monkeypatch.syspath_prepend(kit.root / "bench")
    from courses import generate

    track, grid, yaw = generate(seed, 6.0)
    result = kit.drive(track.points @ (1, 1j), grid, end_yaw=yaw)
    kit.assert_arrived(result, complex(*track.points[-1]), yaw)


def test_f1tenth_laps_with_boxes_on_its_line(kit, monkeypatch):
    monkeypatch.syspath_prepend(kit.root / "bench")
    from obstacle_laps import walls, with_boxes

    settings = load("f1tenth", {"backend": "cpu", "mppi.threads": 1})
    track = load_track("demo_small")
    empty = walls(track)
    free = Simulation(settings, track, empty).run()
    grid, boxes = with_boxes(empty, free.log["x"] + 1j * free.log["y"], seed=0)
    result = Simulation(settings, track, grid).run()
    assert boxes >= 4 and result.clean and result.lap_times[0] < 1.15 * free.lap_times[0]


def test_mppi_sim_drives_the_example_map(kit, capsys, monkeypatch):
    monkeypatch.chdir(kit.root / "examples")
    files = ["--map", "room.yaml", "--track", "room_path.csv"]
    assert main(["sim", "--config", "diff_drive", *files, "--set=mppi.threads=1", "--json"]) == 0
    result = json.loads(capsys.readouterr().out)
    assert result["status"] == "arrived" and result["contacts"] == 0
