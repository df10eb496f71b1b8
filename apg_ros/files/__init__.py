"""What users write and read: scenes, parameters, options and motions."""
