"""The simulator, the controller and RViz, lapping until Ctrl-C.

ros2 launch mppi_ros demo.launch.py config:=f1tenth plant:=model
"""

import shutil

from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction, Shutdown
from launch_ros.actions import Node

from mppi_ros.ros.launching import RVIZ_CONFIG, simulation


def start(context):
    arguments = context.launch_configurations
    nodes = [
        Node(
            package="mppi_ros",
            executable=executable,
            output="screen",
            parameters=simulation(arguments),
            on_exit=Shutdown(),
        )
        for executable in ("mppi_simulator", "mppi_controller")
    ]
    rviz = Node(
        package="rviz2",
        executable="rviz2",
        arguments=["-d", RVIZ_CONFIG],
        parameters=[{"use_sim_time": True}],
    )
    return [*nodes, *[rviz] * (arguments["rviz"] == "true")]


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
