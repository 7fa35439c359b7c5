# The helpers that are to send features for one planner. It is repeated five times a second.

std_msgs/Header header
string planner
string[] members
float32[] powers  # watts recommended for each member
float32 value
