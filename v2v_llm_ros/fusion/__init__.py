"""Several vehicles' features to one tracked scene."""
