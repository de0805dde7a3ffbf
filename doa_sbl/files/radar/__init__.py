"""The files of TI radars: their configuration and their raw captures."""
