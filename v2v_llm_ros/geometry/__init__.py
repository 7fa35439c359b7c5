"""Poses and boxes, in metres and radians, with x forward and y left."""
