"""The files of radars: their configurations, which `config_files.py` tells apart, and their raw captures."""
