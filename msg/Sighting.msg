# The evidence for one object in an answer.

string[] vehicles   # the agents that see it
float32 confidence  # 0 to 1
