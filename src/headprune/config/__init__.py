"""The typed study configuration and how it is read."""
