"""A folder of recordings: its files, its problems and its splits."""
