"""External services: their events come in, and results go out. `registry.py` lists them."""
