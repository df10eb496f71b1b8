"""Commands that check, import or stand in for a policy."""
