"""The classifiers: SBELMs over all of a recording's features, and their rivals in the papers."""
