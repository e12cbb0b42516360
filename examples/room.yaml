# A ROS map of 16 x 10 m. room_path.csv runs straight through some of its obstacles.
image: room.png
resolution: 0.05
origin: [0.0, 0.0, 0.0]
negate: 0
occupied_thresh: 0.65
free_thresh: 0.196
