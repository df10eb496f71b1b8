"""The live view in a browser: one page, for the embedded simulation or for any running system."""
