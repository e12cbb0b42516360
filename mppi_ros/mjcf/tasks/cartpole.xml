<!-- A 1 kg cart on a 3.6 m rail, with a 0.6 m pole that hangs down at the start. -->
<mujoco model="cartpole">
  <compiler angle="radian"/>
  <option timestep=".005">
    <flag contact="disable"/>
  </option>

  <worldbody>
    <geom type="capsule" fromto="-1.9 0 1 1.9 0 1" size=".015" rgba=".5 .5 .5 1"/>
    <body name="cart" pos="0 0 1">
      <joint name="cart" type="slide" axis="1 0 0" range="-1.8 1.8" damping=".1"/>
      <geom type="box" size=".12 .07 .05" mass="1" rgba=".2 .4 .8 1"/>
      <body name="pole">
        <!-- 0 is upright. -->
        <joint name="pole" axis="0 1 0" damping=".001"/>
        <geom type="capsule" fromto="0 0 0 0 0 .6" size=".015" mass=".1" rgba=".9 .5 .1 1"/>
      </body>
    </body>
  </worldbody>

  <actuator>
    <motor name="force" joint="cart" ctrlrange="-15 15"/>
  </actuator>

  <keyframe>
    <key name="hanging" qpos="0 3.14159265"/>
  </keyframe>
</mujoco>
