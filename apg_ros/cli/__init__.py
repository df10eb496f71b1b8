"""The ``apg`` command."""
