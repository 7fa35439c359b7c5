"""Chooses which helpers transmit, and at what power (Sarlak et al., arXiv:2608.00690)."""
