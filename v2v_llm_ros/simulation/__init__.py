"""Seeded procedural traffic with ray-cast LiDAR."""
