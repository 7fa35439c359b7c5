"""Advice to proceed, slow or stop: a chat model reads summaries, and rules may overrule it."""
