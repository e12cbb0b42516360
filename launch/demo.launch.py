"""The simulator, the controller and RViz, lapping until Ctrl-C.

ros2 launch mppi_ros demo.launch.py config:=f1tenth plant:=model
"""

import shutil
from pathlib import Path

from ament_index_python.packages import get_package_share_directory
from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction, Shutdown
from launch_ros.actions import Node

CONFIG = Path(get_package_share_directory("mppi_ros"), "config")


def start(context):
    argument = context.launch_configurations
    config = argument["config"]
    is_preset = "/" not in config and (CONFIG / f"{config}.yaml").is_file()
    file = None if is_preset else Path(config).expanduser().resolve(strict=True)
    overrides = {"start_enabled": True, "use_sim_time": True}
    if plant := argument["plant"] or ("mujoco" if config == "formula_student" else ""):
        overrides["plant.type"] = plant
    if argument["track"]:
        overrides["track.file"] = argument["track"]
    parameters = [str(file) if file else {"preset": config}, overrides]
    nodes = [
        Node(
            package="mppi_ros",
            executable=executable,
            output="screen",
            parameters=parameters,
            on_exit=Shutdown(),
        )
        for executable in ("mppi_simulator", "mppi_controller")
    ]
    if argument["rviz"] == "true":
        nodes.append(
            Node(
                package="rviz2",
                executable="rviz2",
                arguments=["-d", str(CONFIG / "mppi.rviz")],
                parameters=[{"use_sim_time": True}],
            )
        )
    return nodes


def generate_launch_description():
    has_rviz = "true" if shutil.which("rviz2") else "false"
    options = {
        "config": ("formula_student", "A preset or a parameter file"),
        "track": ("", "A track file or a built-in track"),
        "plant": ("", "model or mujoco; mujoco for formula_student unless given"),
        "rviz": (has_rviz, "Open RViz"),
    }
    declared = [
        DeclareLaunchArgument(name, default_value=default, description=description)
        for name, (default, description) in options.items()
    ]
    return LaunchDescription([*declared, OpaqueFunction(function=start)])
