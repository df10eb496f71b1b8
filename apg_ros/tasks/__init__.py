"""What is asked for: where the arm must end, and the costs that can be added on the way."""
