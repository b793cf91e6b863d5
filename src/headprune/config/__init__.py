"""The typed blocks of a config, and finding the data that they name."""
