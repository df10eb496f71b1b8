"""Tasks that can be added beside avoiding obstacles. Each is a cost written in torch."""
