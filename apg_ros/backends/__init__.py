"""Arms that can be driven, behind one small interface."""
