"""A whole config file: its schema, how it is read, and its reference page."""
