"""The controller on a real vehicle, or in another stack's simulator.

It starts disarmed and at walking pace:

    ros2 launch mppi_ros controller.launch.py config:=car.yaml state:=/odom control_action:=/drive
"""

import math
from pathlib import Path

from ament_index_python.packages import get_package_share_directory
from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, LogInfo, OpaqueFunction
from launch_ros.actions import Node

from mppi_ros.settings.document import read

WALKING_PACE = 1.0  # m/s
CONFIG = Path(get_package_share_directory("mppi_ros"), "config")
TOPICS = (
    *("state", "spline", "left_boundary", "right_boundary", "map", "joint_states"),
    "control_action",
)
STACKS = {  # each has a parameter file of its name
    "f1tenth_gym_ros": {"state": "/ego_racecar/odom", "control_action": "/drive", "map": "~/map"},
    "eufs_sim": {"state": "/ground_truth/odom", "control_action": "/cmd"},
}


def start(context):
    argument = context.launch_configurations
    stack = STACKS.get(argument["stack"], {})
    names = [argument["stack"]] * bool(stack) + [argument["config"]] * bool(argument["config"])
    if not names:
        raise ValueError("say which vehicle this is, with config:=NAME_OR_FILE or stack:=NAME")
    parameters, configured = [], math.inf
    for name in names:
        preset = CONFIG / f"{name}.yaml"
        is_preset = preset.parent == CONFIG and preset.is_file()
        file = preset if is_preset else Path(name).expanduser().resolve()
        configured = float(read(file).get("limits.max_speed", configured))
        parameters.append({"preset": name} if is_preset else str(file))

    speed = float(argument["max_speed"] or min(WALKING_PACE, configured))
    overrides = {"limits.max_speed": speed, "start_enabled": False}
    if argument["track"]:
        overrides["track.file"] = argument["track"]
    sim_time = (
        {"use_sim_time": argument["use_sim_time"] == "true"} if argument["use_sim_time"] else {}
    )
    notice = (
        f"The speed is capped at {speed:g} m/s{'' if argument['max_speed'] else ' (walking pace)'}."
        " Raise it with max_speed:=, or live with the parameter limits.max_speed."
        " The vehicle needs its own command timeout and emergency stop."
    )
    actions = [
        LogInfo(msg=notice),
        Node(
            package="mppi_ros",
            executable="mppi_controller",
            namespace=argument["namespace"],
            output="screen",
            parameters=[*parameters, overrides | sim_time],
            remappings=[(name, argument[name] or stack.get(name, name)) for name in TOPICS],
        ),
    ]
    if argument["rviz"] == "true":
        actions.append(
            Node(
                package="rviz2",
                executable="rviz2",
                namespace=argument["namespace"],
                arguments=["-d", str(CONFIG / "mppi.rviz")],
                parameters=[sim_time] if sim_time else [],
            )
        )
    return actions


def generate_launch_description():
    def option(name, description, default="", choices=None):
        return DeclareLaunchArgument(
            name, default_value=default, description=description, choices=choices
        )

    return LaunchDescription(
        [
            option("config", "A preset or a parameter file"),
            option("stack", "Topics and parameters for a known simulator", choices=["", *STACKS]),
            option("max_speed", f"m/s; {WALKING_PACE:g} (walking pace) unless given"),
            option("track", "A track file to follow, in place of the topic `spline`"),
            option("namespace", "Of the node and its topics"),
            option("use_sim_time", "Follow /clock", choices=["", "true", "false"]),
            option("rviz", "Open RViz", "false", ["true", "false"]),
            *(option(name, f"The topic to use as `{name}`") for name in TOPICS),
            OpaqueFunction(function=start),
        ]
    )
