# One agent whose features an answer used.

string name
float32 age  # seconds from its sweep to the answer
