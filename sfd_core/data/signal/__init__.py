"""A recording's channels: which they are, their engineering units and their defects."""
