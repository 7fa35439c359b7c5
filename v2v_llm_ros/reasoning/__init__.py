"""The language model: questions and a scene in, answers and plans out."""
