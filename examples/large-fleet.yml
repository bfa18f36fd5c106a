# For thousands of hosts: at most 15 series a calm host, and enough for the overload alerts.
history: 30d
compare: []
queries:
  node_exporter:
    run_queue: ""  # two series for each CPU; load stands in
export:
  spacing: 60m
  gauges:
    - loadseer_forecast_info
    - loadseer_forecast_data_timestamp_seconds
    - loadseer_forecast_target_timestamp_seconds
    - loadseer_forecast_load
    - loadseer_overload_threshold
    - loadseer_overload_probability
    - loadseer_time_to_overload_seconds
    # These exist only for hosts that are tuned, at risk, or newly read.
    - loadseer_forecast_track_record_pending
    - loadseer_override_info
    - loadseer_overload_info
    - loadseer_overload_start_timestamp_seconds
    - loadseer_overload_end_timestamp_seconds
    - loadseer_overload_length_seconds
    - loadseer_overload_routine
    - loadseer_overload_outgrown
    - loadseer_overload_precedents
