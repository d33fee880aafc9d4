headroom_test(engine_tests
  SOURCES decisions_test.cc governor_test.cc layout_test.cc memory_test.cc names_test.cc
          rows_test.cc sizing_test.cc
          definitions_test.cc journal_test.cc tidb_test.cc
  LIBRARIES headroom_engine)
