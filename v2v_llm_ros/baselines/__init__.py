"""The fusion methods that V2V-LLM is compared with, on the shared detector."""
