# What any MJCF robot starts from. Add `model.file`, and the costs that say what it should do.
/**:
  ros__parameters:
    preset: none
    backend: mujoco
    model: {type: mjcf}
    mppi:
      samples: 64
      steps: 16
      dt: 0.05
      correlation_time: 0.15
      smallest_scale: 0.02  # with so few samples, only fine ones settle on a goal
      effective_samples: 3.0
    costs:
      effort: {weight: 0.01}
    command: {type: array}
    control: {max_rate: 50.0}
    state: {smoothing: 0.0}  # a smoothed base would not fit the joints and contacts as measured
    sim: {state_rate: 50.0}
    footprint: {length: 0.0, width: 0.0}
    track: {file: ""}
