"""Package metadata for pip and colcon. It stays here because colcon cannot read `[project]`."""

import os
import sys
from pathlib import Path

from setuptools import find_packages, setup

NAME = "mppi_ros"

# colcon runs under the system's Python, which lacks Numba, and setuptools writes sys.executable
# into the scripts. Point them at the active environment, or at the one that `make setup` built.
python = Path(
    os.environ.get("VIRTUAL_ENV", Path(__file__).resolve().parent / ".venv"), "bin/python"
)
if python.exists():
    sys.executable = str(python)


def shared(folder):
    """`data_files` entries that copy `folder` to share/mppi_ros/."""
    files = [path for path in Path(folder).rglob("*.*") if "__pycache__" not in path.parts]
    return [(f"share/{NAME}/{path.parent}", [str(path)]) for path in sorted(files)]


setup(
    name=NAME,
    version="0.1.0",
    description="An MPPI controller for ROS 2, with models and costs in plain Python",
    license="Apache-2.0",
    maintainer="Mppiros maintainers",
    maintainer_email="maintainers@users.noreply.mppiros.example",
    python_requires=">=3.10",
    packages=find_packages(include=[NAME, f"{NAME}.*"]),
    package_data={NAME: ["presets/**/*.*", "**/*.xml"]},
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{NAME}"]),
        (f"share/{NAME}", ["package.xml"]),
        *shared("launch"),
        *shared("config"),
    ],
    install_requires=[
        "matplotlib>=3.8",
        "mujoco>=3.17",
        "numba>=0.68",
        "numpy>=1.26,<2.5",  # numba-cuda cannot compile under 2.5
        "optuna>=4",
        "pillow>=10",
        "pydantic>=2.7",
        "pyyaml>=6",
        "rosbags>=0.11",
        "scipy>=1.11",
        "tqdm>=4.66",
    ],
    extras_require={
        # Third-party builds of ROS 2 Jazzy, for machines that have no ROS.
        "ros": [
            "ros-jazzy-rclpy[fastrtps]==7.1.6",
            "ros-jazzy-diagnostic-msgs==5.3.6",
            "ros-jazzy-nav-msgs==5.3.6",
            "ros-jazzy-sensor-msgs==5.3.6",
            "ros-jazzy-std-srvs==5.3.6",
            "ros-jazzy-visualization-msgs==5.3.6",
        ],
        "cuda12": ["numba-cuda[cu12]>=0.30.4"],
        "cuda13": ["numba-cuda[cu13]>=0.30.4"],
        "test": ["hypothesis", "pytest", "pytest-timeout", "pytest-xdist"],
        "dev": ["import-linter", "mypy", "ruff", "types-pyyaml"],
        "bench": ["casadi", "jax", "pytorch-mppi", "torch"],
    },
    entry_points={
        "console_scripts": [
            "mppi = mppi_ros.cli.main:main",
            "mppi_controller = mppi_ros.ros.main:controller",
            "mppi_simulator = mppi_ros.ros.main:simulator",
        ]
    },
)
