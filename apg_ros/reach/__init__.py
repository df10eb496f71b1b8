"""One reach: all that is known of it, its forecast in the model, and how it went."""
