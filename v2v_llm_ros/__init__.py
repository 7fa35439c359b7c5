"""Cooperative driving for ROS 2: LiDAR in, grounded answers and trajectories out."""

from pkgutil import extend_path

# Lets a checkout find the generated `msg` and `srv` modules of an installed copy.
__path__ = extend_path(__path__, __name__)
