"""One vehicle's LiDAR sweep to boxes and a scene map."""
