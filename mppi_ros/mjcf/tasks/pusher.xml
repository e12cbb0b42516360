<!-- A two-link arm above a table, which pushes a free box to a goal with its fingertip. -->
<mujoco model="pusher">
  <compiler angle="radian"/>
  <option timestep=".005" integrator="implicitfast"/>

  <default>
    <geom contype="0" conaffinity="0" rgba=".6 .6 .65 1"/>
    <joint axis="0 0 1" armature=".02"/>
    <!-- Joint speeds in rad/s, as a velocity controller takes them. -->
    <velocity kv="8" ctrlrange="-1.5 1.5" forcerange="-10 10"/>
  </default>

  <worldbody>
    <geom name="table" type="plane" size="1 1 .1" rgba=".9 .9 .85 1"/>
    <body name="upper_arm" pos="0 0 .12">
      <joint name="shoulder" range="-2.6 2.6"/>
      <geom type="capsule" fromto="0 0 0 .35 0 0" size=".025" mass="1"/>
      <body name="forearm" pos=".35 0 0">
        <joint name="elbow" range=".1 2.8"/>
        <geom type="capsule" fromto="0 0 0 .35 0 0" size=".02" mass=".6"/>
        <geom name="finger" type="sphere" pos=".35 0 -.1" size=".018" mass=".05"/>
        <site name="tip" pos=".35 0 -.1"/>
      </body>
    </body>
    <body name="box" pos=".42 -.05 .025">
      <freejoint name="box"/>
      <geom name="box" type="box" size=".04 .04 .025" mass=".2" rgba=".9 .5 .1 1"/>
    </body>
    <body name="goal" mocap="true" pos=".45 .2 .025">
      <geom type="cylinder" size=".03 .001" pos="0 0 -.024" rgba=".1 .7 .2 .6"/>
    </body>
  </worldbody>

  <contact>
    <pair geom1="table" geom2="box" friction=".5 .5"/>
    <pair geom1="finger" geom2="box" friction=".5 .5"/>
  </contact>

  <actuator>
    <velocity name="shoulder" joint="shoulder"/>
    <velocity name="elbow" joint="elbow"/>
  </actuator>

  <sensor>
    <framepos name="tip" objtype="site" objname="tip"/>
  </sensor>

  <keyframe>
    <key name="home" qpos="-1.5 2.2 .42 -.05 .025 1 0 0 0"/>
  </keyframe>
</mujoco>
