# Goes with each trajectory, and takes its place when there can be none.

std_msgs/Header header  # that of the trajectory
bool local              # the vehicle planned for itself, because the LLM node is silent
Answer result
