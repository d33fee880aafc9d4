headroom_test(engine_tests
  SOURCES decisions_test.cc definitions_test.cc journal_test.cc layout_test.cc memory_test.cc
          names_test.cc rows_test.cc script_test.cc selection_test.cc sizing_test.cc
          escape_test.cc load_plan_test.cc local_folder_test.cc tidb_test.cc verify_test.cc
  LIBRARIES headroom_engine)

headroom_test(routine_tests SOURCES pace_test.cc series_test.cc LIBRARIES headroom_engine)

headroom_test(snapshot_tests SOURCES snapshot_keeping_test.cc LIBRARIES headroom_engine)

headroom_test(cost_tests SOURCES lock_stack_test.cc table_costs_test.cc LIBRARIES headroom_engine)

headroom_test(spread_tests SOURCES spread_test.cc LIBRARIES headroom_engine)

headroom_test(s3_tests SOURCES s3_keys_test.cc s3_test.cc LIBRARIES headroom_engine)

# Apart, so that the `threads` preset need not build the engine.
headroom_test(governor_tests SOURCES governor_test.cc LIBRARIES headroom_governor)
add_subdirectory(csv)
