"""Recordings on disk: bags, dataset folders, clouds and box files."""
