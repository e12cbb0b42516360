# The diff_drive preset, with one cost of its own in place of two that hold it to the path.
/**:
  ros__parameters:
    preset: diff_drive
    costs:
      alignment: {type: none}
      offset: {type: none}
      keep_right:
        type: keep_right.py:KeepRight
        lane: 0.3
