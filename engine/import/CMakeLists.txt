target_sources(headroom_engine PRIVATE
  account_imports.cc checked_send.cc checkpoint.cc checkpoint_runs.cc column_fit.cc
  deferred_indexes.cc definition_fit.cc dry_run.cc existing_tables.cc file_shares.cc import_job.cc
  import_survey.cc import_worker.cc index_build.cc index_choice.cc load_order.cc load_target.cc object_imports.cc
  object_statement.cc object_steps.cc preflight.cc renamer.cc row_costs.cc row_sender.cc server_fit.cc
  shard_job.cc statistics.cc table_decision.cc table_import.cc table_loads.cc table_lock.cc
  table_steps.cc)
