"""The V2V-LLM paper's own model (Chiu et al., 2025): raw features in, digits out as text."""
