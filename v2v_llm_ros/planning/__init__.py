"""Paths, the kinematic rollout and the safety check. Nothing here is learned."""
