"""What users write and what they keep: scenes, policies, adapters and motions."""
