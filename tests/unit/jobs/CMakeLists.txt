headroom_test(jobs_tests
  SOURCES protocol_test.cc user_input_test.cc
  LIBRARIES headroom_jobs)
