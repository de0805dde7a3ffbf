"""All reading and writing, a module to a format."""
