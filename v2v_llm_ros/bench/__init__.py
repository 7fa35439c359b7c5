"""Times each stage and the whole graph, beside baselines from the same run."""
