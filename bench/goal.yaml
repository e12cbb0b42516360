# The goal problem: a differential drive heads from (1, 1) for (10, 10) over a cost map.
/**:
  ros__parameters:
    preset: none
    mppi:
      samples: 2048
      steps: 100
      dt: 0.02
      correlation_time: 0.0
      smallest_scale: 1.0
      effective_samples: 0.0
      temperature: 1.0
    model:
      type: problems/goal.py:Wheels
    costs:
      goal:
        type: problems/goal.py:Goal
    track:
      file: ""
    map:
      file: problems/goal_map.yaml
    command:
      type: array
