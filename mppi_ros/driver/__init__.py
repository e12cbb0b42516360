"""Everything between messages and the controller, for the node and for `mppi sim` alike.

Start at `driver.Driver`, the one way in. A state then passes through, from top to bottom:

    inputs       drops bad messages (`validation`) and knows what is missing or too old
      frames       moves poses and paths between frames
      sensors      reads a model's state from odometry and joints
      estimator    predicts the rest from the commands sent (`timeline`)
      route        hands paths, boundaries and the map to the controller
    pilot        the control cycle: project the state, solve, then judge the `plan`
      journey      legs, laps, detours and arrival
      hindsight    the model's error while driving, and its `corrections`: grip, delay, tyres
    supervisor   lets the plan out, or the stop; the watchdog. It never calls the controller
      arming       the latch, with the reasons of `status`
      stop         brakes, steering along the last good plan (`pursuit`)
    outlet       the last guard on every action
      targets      actions to a `command.type`, and back

All of them share `messages` (plain values), `vehicle` (what a model's actions mean) and `timebase`.
"""
