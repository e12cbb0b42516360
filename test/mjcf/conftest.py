"""Small MJCF models, and MuJoCo stepped by hand as the oracle."""

import itertools
from pathlib import Path

import pytest

from mppi_ros.models.mjcf import Mjcf

SLIDER = """
<mujoco>
  <option timestep=".01" gravity="0 0 0">{flag}</option>
  {extra}
  <worldbody>
    <body name="cart"><joint name="slide" type="slide" axis="1 0 0" {joint}/>
      <geom size=".1" mass="1"/></body>
    {world}
  </worldbody>
  <actuator>{actuator}</actuator>
</mujoco>
"""
NUMBERS = itertools.count()


@pytest.fixture(scope="session")
def rover():
    return Mjcf(str(Path(__file__).with_name("rover.xml")), keyframe="bent")


@pytest.fixture
def slider(tmp_path):
    """Writes the file of a 1 kg mass on a rail, and returns its name."""

    def write(actuator='<motor name="push" joint="slide" ctrlrange="-1 1"/>', **parts):
        path = tmp_path / f"slider{next(NUMBERS)}.xml"
        parts = dict.fromkeys(("flag", "extra", "joint", "world"), "") | parts
        path.write_text(SLIDER.format(actuator=actuator, **parts), encoding="utf-8")
        return str(path)

    return write
