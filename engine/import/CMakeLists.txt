target_sources(headroom_engine PRIVATE
  account_imports.cc checked_send.cc checkpoint.cc checkpoint_runs.cc column_fit.cc
  definition_fit.cc deferred_indexes.cc dry_run.cc index_choice.cc existing_tables.cc import_job.cc import_survey.cc import_worker.cc
  load_order.cc load_target.cc table_loads.cc object_imports.cc object_statement.cc object_steps.cc preflight.cc renamer.cc
  row_sender.cc server_fit.cc statistics.cc table_decision.cc table_import.cc table_lock.cc
  table_steps.cc)
