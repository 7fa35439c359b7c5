# What one agent saw in one LiDAR sweep.

uint8 PLANNER=0   # a vehicle that always sends, and is given plans
uint8 HELPER=1    # a vehicle that only lends its view
uint8 ROADSIDE=2  # a fixed helper

std_msgs/Header header   # the sweep's stamp, and the shared frame
string sender
uint8 role
geometry_msgs/Pose pose  # of the frame that the payload is in
string encoding          # "compact/1" or "paper/1"; see docs/formats.md
uint8[] payload
