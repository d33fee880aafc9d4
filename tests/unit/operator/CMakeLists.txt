headroom_test(kube_test
  SOURCES client_test.cc credentials_test.cc work_queue_test.cc
  LIBRARIES headroom_kube)

headroom_test(controller_test
  SOURCES cron_test.cc decide_test.cc diagnosis_test.cc job_manifest_test.cc run_control_test.cc
          schedule_test.cc server_test.cc steps_test.cc
  LIBRARIES headroom_controller)

headroom_test(index_test SOURCES index_test.cc LIBRARIES headroom_controller)

headroom_test(replica_test
  SOURCES job_defaults_test.cc lease_rules_test.cc status_metrics_test.cc
  LIBRARIES headroom_election headroom_metrics)
