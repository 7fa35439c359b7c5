# Where a vehicle wants to go. It holds until the next one; one with no points clears it.

std_msgs/Header header        # the shared frame
geometry_msgs/Point[] points  # the line to follow; a single point is a goal to steer through
float32 speed                 # m/s to cruise at; 0 keeps the present speed
