find_package(cpprestsdk REQUIRED)
find_package(OpenSSL REQUIRED)
pkg_check_modules(PROMETHEUS REQUIRED IMPORTED_TARGET GLOBAL prometheus-cpp-core)
pkg_check_modules(ZSTD REQUIRED IMPORTED_TARGET libzstd)

headroom_library(headroom_kube
  SOURCES kube/client.cc kube/credentials.cc kube/object.cc kube/object_store.cc
          kube/watch_cache.cc kube/work_queue.cc
  PUBLIC nlohmann_json::nlohmann_json Threads::Threads
  PRIVATE headroom_sizing PkgConfig::ZSTD spdlog::spdlog yaml-cpp)

headroom_library(headroom_kube_transport
  SOURCES kube/transport.cc
  PUBLIC headroom_kube
  PRIVATE cpprestsdk::cpprest OpenSSL::SSL OpenSSL::Crypto)
# Without this, cpprestsdk defines a macro named U.
target_compile_definitions(headroom_kube_transport PRIVATE _TURN_OFF_PLATFORM_STRING)

headroom_library(headroom_controller
  SOURCES controller/caches.cc controller/controller.cc controller/decide.cc
          controller/diagnosis.cc controller/events.cc controller/job_manifest.cc
          controller/observer.cc controller/reconciler.cc controller/server.cc
          controller/server_queue.cc controller/server_use.cc controller/status.cc
          controller/index.cc controller/job_defaults.cc controller/errand.cc controller/leftovers.cc
          controller/prerequisites.cc controller/resume.cc controller/status_fields.cc
          controller/shards.cc controller/steps.cc controller/storage.cc controller/writes.cc
          controller/schedule/cron.cc controller/schedule/decide.cc controller/schedule/manifests.cc
          controller/schedule/reconciler.cc controller/schedule/schedule.cc
  PUBLIC headroom_kube headroom_protocol
  PRIVATE spdlog::spdlog)

headroom_library(headroom_election
  SOURCES election/elector.cc election/lease_rules.cc
  PUBLIC headroom_kube
  PRIVATE headroom_sizing spdlog::spdlog)

headroom_library(headroom_metrics
  SOURCES metrics/exporter.cc metrics/status_metrics.cc
  PUBLIC headroom_controller PkgConfig::PROMETHEUS
  PRIVATE spdlog::spdlog)

add_executable(headroom-operator main.cc replica.cc)
target_link_libraries(headroom-operator
  PRIVATE headroom_controller headroom_election headroom_kube_transport headroom_metrics
          CLI11::CLI11 spdlog::spdlog)
