# sfd writes this file once and then leaves it to you; for example, add PostgreSQL storage.
telemetry:
  enabled: false
nux:  # no newsletter dialogue over the UI
  enabled: false
retention:
  sensor:
    purge_after_days:
      skipped: 1
      failure: 30
      success: 30
  schedule:
    purge_after_days: 90
