"""`sfd serve`: verdicts over HTTP, and the operator's page."""
