# 110 x 110 cells with three square obstacles, each 1 m across, at (3.5, 5.5), (6.5, 3.5), (8, 8).
image: goal_map.png
resolution: 0.1
origin: [0.0, 0.0, 0.0]
