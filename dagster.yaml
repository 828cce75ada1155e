# For a bare `dagster dev` in this folder. `sfd ui` uses the one in its home.
telemetry:
  enabled: false
nux:
  enabled: false
