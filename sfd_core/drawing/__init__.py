"""Whether dataset.toml describes the machine that was recorded."""
