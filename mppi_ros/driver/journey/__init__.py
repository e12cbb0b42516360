"""The way along a path. After each plan, `journey` says which spline is next, or why to hold.

`legs` cuts a path at its cusps, and `itinerary` says which leg is due. `lookout` watches a leg for
obstacles, and answers with a `detour` or a `funnel`. `arrival` and `stall` notice the two ways in
which driving ends, and `obstruction` explains the second.
"""
