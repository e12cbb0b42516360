"""Bags as recorders write them, and what is said about those that cannot serve."""

import shutil
import sqlite3
import tracemalloc

import numpy as np
import pytest
from rosbags.rosbag2 import CompressionFormat, CompressionMode, Reader

from mppi_ros.driver.messages import Command, JointStates, planar_odometry
from mppi_ros.driver.vehicle import Vehicle, make_predictor
from mppi_ros.identify import commands
from mppi_ros.identify.bag import Bag
from mppi_ros.identify.clocks import align
from mppi_ros.identify.record import write_bag
from mppi_ros.identify.recording import read_recording
from mppi_ros.settings.files import load


@pytest.fixture(scope="module")
def read(rover):
    settings = load(rover.config)
    vehicle = Vehicle(settings, make_predictor(settings.model))

    def recording(path, *topics):
        with Bag(path) as bag:
            return read_recording(bag, vehicle, *topics)

    return recording


def assert_is_the_drive(recording, rover, late=0.0):
    start = rover.states[0, 0]
    np.testing.assert_allclose(recording.times, rover.states[:, 0] - start, atol=1e-5)
    np.testing.assert_allclose(recording.states, rover.states[:, 1:], atol=1e-9)
    sent = rover.commands[:, 0] - start + late
    np.testing.assert_allclose(recording.command_times, sent, atol=3e-3 if late else 1e-5)
    np.testing.assert_allclose(recording.commands, rover.commands[:, 1:])


def storage_file(folder):
    return next(path for path in folder.iterdir() if path.suffix in (".mcap", ".db3"))


@pytest.mark.parametrize("storage", ["mcap", "sqlite3"])
def test_a_folder_its_file_and_a_folder_without_metadata(read, rover, bags, tmp_path, storage):
    folder = bags.write(tmp_path / "my bag", rover.rows(), storage)
    for path in (folder, folder / "metadata.yaml", storage_file(folder)):
        assert_is_the_drive(read(path), rover)
    (folder / "metadata.yaml").unlink()
    assert_is_the_drive(read(folder), rover)


@pytest.mark.parametrize("mode", [CompressionMode.FILE, CompressionMode.MESSAGE])
def test_compressed(read, rover, bags, tmp_path, mode):
    path = bags.write(tmp_path / "bag", rover.rows(), "sqlite3", (mode, CompressionFormat.ZSTD))
    assert_is_the_drive(read(path), rover)


def test_humble_has_no_message_definitions(read, rover, bags, tmp_path):
    file = storage_file(bags.write(tmp_path / "bag", rover.rows(), "sqlite3"))
    with sqlite3.connect(file) as database:
        database.executescript(
            "DROP TABLE message_definitions; UPDATE schema SET schema_version = 3;"
            "ALTER TABLE topics DROP COLUMN type_description_hash;"
        )
    database.close()
    assert_is_the_drive(read(file), rover)


def test_without_stamps_the_arrivals_serve(read, rover, bags, tmp_path):
    recording = read(bags.write(tmp_path / "bag", rover.rows(stamp=lambda time: 0.0)))
    assert_is_the_drive(recording, rover, late=-0.002)
    assert "stamps" in recording.remarks[0]


def test_simulated_stamps_under_a_slower_wall_clock(read, rover, bags, tmp_path):
    rows = rover.rows(stamp=lambda time: time, arrival=lambda time: bags.epoch + 1.7 * time)
    assert_is_the_drive(read(bags.write(tmp_path / "bag", rows)), rover, late=-0.002)


def test_a_restarted_clock_runs_on_and_stamps_beat_arrivals():
    arrivals = 1000.0 + np.arange(200) / 10
    stamps = np.concatenate([50.0 + np.arange(100) / 10, 1.0 + np.arange(100) / 10])
    both = np.column_stack([arrivals, stamps])
    times, sent, _ = align(both, both + [0.03, 0.0])
    assert (np.diff(times) > 0.0).all()
    np.testing.assert_allclose(sent[:99], times[:99])
    np.testing.assert_allclose(sent[100:], times[100:], atol=0.031)


@pytest.mark.parametrize("storage", ["mcap", "sqlite3"])
def test_memory_does_not_grow_with_a_camera(read, rover, bags, tmp_path, storage):
    pixels = np.zeros(500_000, np.uint8)
    image = bags.types["Image"](bags.header(1.0), 500, 1000, "mono8", 0, 1000, pixels)
    frames = [(bags.epoch + index / 5, "/camera", image) for index in range(120)]
    path = bags.write(tmp_path / "bag", rover.rows() + frames, storage)
    tracemalloc.start()
    recording = read(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    shutil.rmtree(path)
    assert_is_the_drive(recording, rover)
    assert peak < 12e6  # of 60 MB


def test_several_candidates_are_listed_and_one_can_be_named(identify, read, rover, bags, tmp_path):
    rows = rover.rows() + [(bags.epoch, "/teleop", bags.twist(0.0, 0.0))]
    path = bags.write(tmp_path / "bag", rows)
    status, _, text = identify(path)
    assert status == 2 and all(word in text for word in ("--command", "/teleop", "/robot/cmd_vel"))
    assert_is_the_drive(read(path, None, "robot/cmd_vel"), rover)
    status, _, text = identify(path, "--state", "/odom")
    assert status == 2 and "on /odom" in text and "/robot/odom" in text


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda rows, bags: [], ["empty"]),
        (lambda rows, bags: [r for r in rows if "odom" in r[1]], ["Twist", "/robot/odom"]),
        (lambda rows, bags: [r for r in rows if "cmd" in r[1]], ["Odometry", "/robot/cmd_vel"]),
        (lambda rows, bags: [r for r in rows if r[0] < bags.epoch + 4], ["at least 8 s"]),
        (lambda rows, bags: [r for r in rows if r[0] < bags.epoch + 0.9], ["at least 8 s"]),
        (lambda rows, bags: [r for r in rows if r[0] < bags.epoch + 0.2], ["valid states"]),
        (
            lambda rows, bags: [
                (t, topic, bags.odometry(t, 1, 2, 3, 0.01, 0) if "odom" in topic else message)
                for t, topic, message in rows
            ],
            ["moves in 0 s"],
        ),
        (
            lambda rows, bags: [
                (t, topic, bags.ackermann(t, 0, 1) if "cmd" in topic else message)
                for t, topic, message in rows
            ],
            ["command.type=ackermann"],
        ),
    ],
)
def test_a_bag_that_cannot_serve_is_told_why(identify, rover, bags, tmp_path, change, words):
    status, _, text = identify(bags.write(tmp_path / "bag", change(rover.rows(), bags)))
    assert status == 2 and all(word in text for word in words), text
    assert [path.name for path in tmp_path.iterdir()] == ["bag"]


def test_speeds_are_not_taken_for_accelerations(identify, rover, bags, tmp_path):
    rows = [row for row in rover.rows() if "odom" in row[1]]
    rows += [(bags.epoch + t, "/drive", bags.ackermann(0, b, a)) for t, a, b in rover.commands]
    status, _, text = identify(bags.write(tmp_path / "bag", rows), config="formula_student")
    assert status == 2 and "--set command.type=ackermann" in text


@pytest.mark.parametrize("storage", ["mcap", "sqlite3"])
def test_a_file_cut_anywhere_is_refused(identify, rover, bags, tmp_path, storage):
    folder = bags.write(tmp_path / "bag", rover.rows(), storage)
    file = storage_file(folder)
    data = file.read_bytes()
    for size in (0, 5, *np.random.default_rng(0).integers(len(data), size=6), len(data) - 10):
        file.write_bytes(data[:size])
        for path in (file, folder):
            status, _, text = identify(path)
            assert status == 2 and ("truncated" in text or "empty" in text), (size, text)


def test_what_is_no_bag(identify, tmp_path):
    (tmp_path / "old.bag").write_text("#ROSBAG V2.0")
    for name, words in (("nothing", "no such"), ("old.bag", "ROS 1"), (".", "no metadata.yaml")):
        status, _, text = identify(name)
        assert status == 2 and words in text


@pytest.mark.parametrize("name", ["car.yaml", "car.png"])
def test_no_file_is_overwritten_unasked(identify, rover, tmp_path, name):
    (tmp_path / name).write_text("mine")
    status, _, text = identify(rover.bag)
    assert status == 2 and "--force" in text
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_a_failed_write_leaves_the_old_files(identify, rover, tmp_path, monkeypatch):
    def full_disk(path, *_, **__):
        path.write_bytes(b"half")
        raise OSError(28, "No space left on device")

    (tmp_path / "car.yaml").write_text("mine")
    monkeypatch.setattr("pathlib.Path.write_text", full_disk)
    status, _, text = identify(rover.bag, "--force")
    assert status == 2 and "No space" in text
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


@pytest.mark.parametrize(
    ("kind", "name", "values"),
    [
        ("ackermann", "bag", lambda m: (m.drive.steering_angle, m.drive.speed) == (0.25, 2.0)),
        ("ackermann_acceleration", "bag.db3", lambda m: m.drive.acceleration == -3.0),
        ("twist", "bag.mcap", lambda m: (m.linear.x, m.linear.y, m.angular.z) == (2.0, 0.5, 1.5)),
        ("twist_stamped", "bag", lambda m: (m.header.stamp.sec, m.twist.angular.z) == (7, 1.5)),
        ("array", "bag", lambda m: m.data.tolist() == [0.25, -3.0]),
    ],
)
def test_a_recorded_bag_reads_with_the_librarys_own_types(bags, tmp_path, kind, name, values):
    command = Command(7.5, (0.25, -3.0), 0.25, 2.0, -3.0, 0.5, 1.5)
    messages = [JointStates(7.0, ["pole"], [0.5], [0.1]), planar_odometry(7.0, 1, 2, 0), command]
    write_bag(tmp_path / name, messages, load("formula_student", {"command.type": kind}))
    assert [path.name for path in tmp_path.iterdir()] == [name]
    with Reader(tmp_path / name) as reader:
        raw = {each.topic: (data, each.msgtype) for each, _, data in reader.messages()}
    read = {topic: bags.store.deserialize_cdr(*each) for topic, each in raw.items()}
    assert read["/state"].pose.pose.position.y == 2.0 and read["/joint_states"].name == ["pole"]
    assert values(read["/control_action"])
    data, message_type = raw["/control_action"]
    assert commands.encode(message_type, commands.decode(message_type, data)) == data


def test_an_array_with_a_layout(bags):
    layout = bags.types["MultiArrayLayout"]([bags.types["MultiArrayDimension"]("ab", 2, 2)], 1)
    message = bags.types["Float64MultiArray"](layout, np.array([9.0, 1.0, 2.0]))
    data = bytes(bags.store.serialize_cdr(message, commands.ARRAY))
    assert commands.decode(commands.ARRAY, data).action == (1.0, 2.0)
