<!-- A Formula Student car: 190 kg, 110 kg m^2 about the vertical, axles 0.765 m from the centre. -->
<mujoco model="formula_student">
  <compiler angle="radian"/>
  <!-- Pyramidal cones would lose a fifth of the grip in diagonal directions. -->
  <option timestep=".002" integrator="implicitfast" cone="elliptic"/>

  <default>
    <geom contype="0" conaffinity="0"/>
    <!-- Soft tyres: with the default contact the wheels hop. -->
    <pair condim="3" friction="1.6 1.6" solimp="0 .95 .01" solreffriction="0 -40"/>
    <default class="spring">
      <joint type="slide" axis="0 0 1" stiffness="35000" damping="1800" springref="-.0116"/>
    </default>
    <default class="steer">
      <joint axis="0 0 1" armature=".5"/>
    </default>
    <default class="wheel">
      <joint axis="0 1 0"/>
    </default>
    <default class="tyre">
      <geom type="sphere" size=".2" mass="4" rgba=".1 .1 .1 1"/>
    </default>
  </default>

  <worldbody>
    <geom name="floor" type="plane" size="0 0 1"/>
    <body name="chassis" pos="0 0 .198">
      <freejoint name="chassis"/>
      <inertial pos="0 0 0" mass="166" diaginertia="20 80 86.9"/>
      <geom type="box" size="1.4 .3 .1" mass="0" rgba=".8 .1 .1 1"/>
      <body name="hub_fl" pos=".765 .6 0">
        <inertial pos="0 0 0" mass="2" diaginertia=".05 .05 .05"/>
        <joint name="spring_fl" class="spring"/>
        <joint name="steer_fl" class="steer"/>
        <body name="wheel_fl">
          <joint name="wheel_fl" class="wheel"/>
          <geom name="tyre_fl" class="tyre"/>
        </body>
      </body>
      <body name="hub_fr" pos=".765 -.6 0">
        <inertial pos="0 0 0" mass="2" diaginertia=".05 .05 .05"/>
        <joint name="spring_fr" class="spring"/>
        <joint name="steer_fr" class="steer"/>
        <body name="wheel_fr">
          <joint name="wheel_fr" class="wheel"/>
          <geom name="tyre_fr" class="tyre"/>
        </body>
      </body>
      <body name="hub_rl" pos="-.765 .6 0">
        <inertial pos="0 0 0" mass="2" diaginertia=".05 .05 .05"/>
        <joint name="spring_rl" class="spring"/>
        <body name="wheel_rl">
          <joint name="wheel_rl" class="wheel"/>
          <geom name="tyre_rl" class="tyre"/>
        </body>
      </body>
      <body name="hub_rr" pos="-.765 -.6 0">
        <inertial pos="0 0 0" mass="2" diaginertia=".05 .05 .05"/>
        <joint name="spring_rr" class="spring"/>
        <body name="wheel_rr">
          <joint name="wheel_rr" class="wheel"/>
          <geom name="tyre_rr" class="tyre"/>
        </body>
      </body>
    </body>
  </worldbody>

  <contact>
    <pair geom1="floor" geom2="tyre_fl"/>
    <pair geom1="floor" geom2="tyre_fr"/>
    <pair geom1="floor" geom2="tyre_rl"/>
    <pair geom1="floor" geom2="tyre_rr"/>
  </contact>

  <equality>
    <!-- Ackermann geometry, as a polynomial. -->
    <joint joint1="steer_fr" joint2="steer_fl" polycoef="0 1 -0.777 0.558 -0.168"
           solref=".005 1" solimp=".99 .99 .001"/>
  </equality>

  <tendon>
    <fixed name="rack">
      <joint joint="steer_fl" coef=".5"/>
      <joint joint="steer_fr" coef=".5"/>
    </fixed>
    <fixed name="drive">
      <joint joint="wheel_fl" coef=".25"/>
      <joint joint="wheel_fr" coef=".25"/>
      <joint joint="wheel_rl" coef=".25"/>
      <joint joint="wheel_rr" coef=".25"/>
    </fixed>
  </tendon>

  <actuator>
    <position name="steering" tendon="rack" kp="20000" kv="60" timeconst=".075" ctrlrange="-.52 .52"/>
    <!-- In m/s^2: the gear is the wheel radius times the mass, the spinning wheels' share included. -->
    <motor name="acceleration" tendon="drive" gear="39.3" ctrlrange="-16 10"/>
  </actuator>
</mujoco>
