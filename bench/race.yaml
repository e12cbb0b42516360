# The race problem: the reference preset on a circle of 30 m radius.
/**:
  ros__parameters:
    preset: reference
    track:
      file: problems/circle.csv
