# sfd writes this file once and then leaves it to you; for example, add PostgreSQL storage.
telemetry:
  enabled: false
nux:  # no newsletter dialogue over the UI
  enabled: false
compute_logs:  # the assets print nothing, and capturing would cut the progress bars off
  module: dagster._core.storage.noop_compute_log_manager
  class: NoOpComputeLogManager
retention:
  sensor:
    purge_after_days:
      skipped: 1
      failure: 30
      success: 30
  schedule:
    purge_after_days: 90
