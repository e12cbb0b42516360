<!-- One of everything: a free base, a loose object, a ball joint, awkward names, activations, a
     quaternion servo, a mocap body that pulls, an equality, and delayed sensors and actuators. -->
<mujoco model="rover">
  <compiler angle="radian"/>
  <option timestep=".005" integrator="implicitfast"/>
  <size nuserdata="2"/>
  <default><geom contype="0"/></default>
  <worldbody>
    <geom type="plane" size="0 0 1" contype="1"/>
    <body name="crate" pos="1 1 .1"><freejoint/><geom type="box" size=".1 .1 .1"/></body>
    <body name="lure" mocap="true" pos="1 1 .1"/>
    <body name="trunk" pos="0 0 .1">
      <freejoint name="root"/>
      <geom type="box" size=".3 .2 .1" density="300"/>
      <site name="imu"/>
      <body pos="0 0 .2">
        <joint name="arm/lift-1" axis="0 1 0" range="-1 1.5" damping=".1"/>
        <geom type="capsule" fromto="0 0 0 0 0 .2" size=".02"/>
        <body pos="0 0 .2">
          <joint name="yaw" armature=".01"/>
          <geom size=".03"/>
          <body pos="0 0 .1">
            <joint name="wrist" type="ball" armature=".01"/>
            <geom size=".03"/>
            <site name="tip" pos=".1 0 0"/>
          </body>
        </body>
      </body>
    </body>
  </worldbody>
  <equality><connect name="leash" body1="crate" body2="lure" anchor="0 0 0" active="false"/></equality>
  <actuator>
    <position name="lift" joint="arm/lift-1" kp="20" kv="1" timeconst=".05"/>
    <motor joint="yaw" gear=".1" forcerange="-2 3" delay=".01" nsample="4"/>
    <orientation name="wrist" joint="wrist" kp="1" kv=".1" input="quat"/>
    <motor name="thrust" site="imu" gear="100 0 0 0 0 0" ctrlrange="-1 2"/>
  </actuator>
  <sensor>
    <framepos name="tip" objtype="site" objname="tip"/>
    <jointvel name="late" joint="yaw" delay=".02" nsample="6"/>
    <actuatorfrc name="push" actuator="thrust"/>
    <framequat name="hand" objtype="site" objname="tip"/>
  </sensor>
  <keyframe><key name="bent" qpos="1 1 .1 1 0 0 0  0 0 .1 1 0 0 0  .4 0 .8 .6 0 0"/></keyframe>
</mujoco>
