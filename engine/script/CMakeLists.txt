target_sources(headroom_engine PRIVATE
  fate.cc ledger.cc outline.cc reader.cc row_loader.cc runner.cc script.cc script_job.cc
  script_session.cc settings.cc statement.cc target.cc wide_values.cc)
