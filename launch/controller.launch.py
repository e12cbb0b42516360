"""The controller on a real vehicle, or in another stack's simulator.

It starts disarmed and at walking pace:

    ros2 launch mppi_ros controller.launch.py config:=car.yaml state:=/odom control_action:=/drive
"""

from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, LogInfo, OpaqueFunction, Shutdown
from launch_ros.actions import Node

from mppi_ros.ros.launching import RVIZ_CONFIG, STACKS, TOPICS, WALKING_PACE, vehicle


def start(context):
    arguments = context.launch_configurations
    setup = vehicle(arguments)
    controller = Node(
        package="mppi_ros",
        executable="mppi_controller",
        namespace=arguments["namespace"],
        output="screen",
        parameters=setup.parameters,
        remappings=setup.remappings,
        on_exit=Shutdown(),
    )
    rviz = Node(
        package="rviz2",
        executable="rviz2",
        namespace=arguments["namespace"],
        arguments=["-d", RVIZ_CONFIG, "-f", setup.frame],
        parameters=setup.clock,
    )
    return [LogInfo(msg=setup.notice), controller, *[rviz] * (arguments["rviz"] == "true")]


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
            option("track", "A track file to follow until a path arrives on `spline`"),
            option("namespace", "Of the node and its topics"),
            option("use_sim_time", "Follow /clock", choices=["", "true", "false"]),
            option("rviz", "Open RViz", "false", ["true", "false"]),
            option("frame", "RViz's fixed frame; odom unless given"),
            *(option(name, f"The topic to use as `{name}`") for name in TOPICS),
            OpaqueFunction(function=start),
        ]
    )
