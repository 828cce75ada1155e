"""How models and feature tables are stored, and how those of earlier releases are read."""
