# What every agent sends each sweep, in at most 200 bytes, whether or not it sends features.

builtin_interfaces/Time stamp  # of the sweep
string sender
uint8 role                     # as in SceneFeatures
uint8 version                  # of the embedding; see docs/formats.md
float64 x                      # its place in the shared frame
float64 y
float32 rate                   # Mbit/s of its link
float32 payload                # Mbit a second that its features would take
uint8[] embedding              # what it sees, along the shared frame's axes
