"""Commands that bring in the policy of another maker: importing it, fitting to it, and checking it."""
