headroom_test(csv_tests
  SOURCES cells_test.cc files_test.cc values_test.cc
  LIBRARIES headroom_engine)
