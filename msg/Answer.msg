# What a typed service returns. The fields are those of Ask's response.

string status                 # ok, declined, invalid, unknown_vehicle, stale, no_pose or busy
string answer                 # the sentence; when the status is not ok, the cause
geometry_msgs/Point[] points  # in the asker's frame: the objects, or a plan's six waypoints
Sighting[] seen_by            # one for each object
bool clear                    # nothing is there, and someone sees that the space is free
string safety                 # of a plan: passed, repaired, stop or unchecked
Source[] sources
float32 data_age              # seconds; that of the oldest source
