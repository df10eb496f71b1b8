"""The Gen3 Lite as the controller knows it: its shape, its learned response, and the guard."""
