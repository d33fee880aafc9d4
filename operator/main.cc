#include <spdlog/spdlog.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <csignal>
#include <optional>
#include <thread>

#include "engine/sizing/quantity.h"
#include "operator/controller/objects/job_defaults.h"
#include "operator/replica/replica.h"
#include "operator/transport/http_server.h"

namespace headroom {
namespace {

struct OperatorFlags {
  std::string kubeconfig;
  std::string context;
  std::string health_address;
  std::string log_level = "info";
  ReplicaOptions replica;
};

// The name goes into request paths, so it must be checked.
std::string CheckNamespace(const std::string& name) {
  const bool valid =
      !name.empty() &&
      name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-") == std::string::npos;
  return valid ? "" : "'" + name + "' is not the name of a namespace";
}

void DeclareFlags(CLI::App& app, OperatorFlags& flags) {
  app.set_version_flag("--version", HEADROOM_BUILD);
  controller::JobDefaults& job = flags.replica.job;
  app.add_option("--job-image", job.image, "Image of job pods")->required();
  app.add_option("--job-image-pull-policy", job.image_pull_policy, "When to pull that image")
      ->check(CLI::IsMember({"Always", "IfNotPresent", "Never"}))
      ->capture_default_str();
  app.add_option_function<std::string>(
      "--job-defaults",
      [&job](const std::string& text) {
        try {
          job.spec = controller::ParseJobDefaults(text);
        } catch (const Error& error) {
          throw CLI::ValidationError("--job-defaults", error.what());
        }
      },
      "JSON with the `resources` and `pod` of specs that leave them out");
  app.add_flag("--platform-sets-fs-group", job.platform_sets_fs_group,
               "Give job pods no fsGroup of ours; on OpenShift this is on by itself");
  app.add_option_function<std::string>(
      "--max-wait-for-other-namespaces",
      [&job](const std::string& text) {
        job.patience_with_strangers = ParseDuration(text);
        if (!job.patience_with_strangers)
          throw CLI::ValidationError("--max-wait-for-other-namespaces takes a duration such as 1h");
      },
      "How long a run waits for another tenant's on its server; default 1h");
  app.add_option("--watch-namespace", flags.replica.namespaces,
                 "Run only the resources of this namespace; may be repeated")
      ->delimiter(',')
      ->check(CheckNamespace);
  app.add_option("--lease-namespace", flags.replica.lease_namespace,
                 "Work only while holding the Lease headroom-operator there")
      ->check(CheckNamespace);
  CLI::Option* kubeconfig = app.add_option("--kubeconfig", flags.kubeconfig,
                                           "Use this file, not the pod's service account");
  app.add_option("--context", flags.context, "Use this context, not the kubeconfig's current one")
      ->needs(kubeconfig);
  app.add_option("--health-address", flags.health_address,
                 "Serve /healthz, /readyz and /metrics at HOST:PORT, or at :PORT on IPv4 and IPv6");
  app.add_option("--log-level", flags.log_level, "Least severity to log")
      ->check(CLI::IsMember({"debug", "info", "warning", "error"}))
      ->capture_default_str();
}

kube::Response ProbeAnswer(bool good, const std::string& complaint) {
  return good ? kube::Response{200, "ok\n"} : kube::Response{503, complaint + "\n"};
}

void RunOperator(const OperatorFlags& flags) {
  // The signals are blocked before any thread starts, so that only sigwait() below receives them.
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGINT);
  sigaddset(&signals, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);

  const kube::Credentials credentials =
      flags.kubeconfig.empty() ? kube::InClusterCredentials()
                               : kube::KubeconfigCredentials(flags.kubeconfig, flags.context);
  OperatorReplica replica(credentials, flags.replica);

  std::optional<kube::HttpServer> probes;
  if (!flags.health_address.empty()) {
    probes.emplace(
        flags.health_address,
        kube::HttpServer::Routes{
            {"/healthz", [&] { return ProbeAnswer(replica.Alive(), "a reconcile is stuck"); }},
            {"/readyz", [&] { return ProbeAnswer(replica.Ready(), "still listing"); }},
            {"/metrics", [&] {
               return kube::Response{200, replica.Metrics()};
             }}});
  }

  spdlog::info("headroom-operator {} connecting to {}", HEADROOM_BUILD, credentials.server);
  const std::jthread running([&](const std::stop_token& stop) { replica.Run(stop); });
  int received = 0;
  sigwait(&signals, &received);
  spdlog::info("stopping; jobs run on");
}

}  // namespace
}  // namespace headroom

int main(int argc, char** argv) try {
  headroom::OperatorFlags flags;
  CLI::App app(
      "Runs the cluster's Dump, Import, Analyze, RestoreTest, BinlogArchive and Schedule "
      "resources.",
      "headroom-operator");
  headroom::DeclareFlags(app, flags);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? headroom::kExitDone : headroom::kExitUsage;
  }
  std::vector<std::string>& namespaces = flags.replica.namespaces;
  std::ranges::sort(namespaces);
  namespaces.erase(std::unique(namespaces.begin(), namespaces.end()), namespaces.end());
  spdlog::set_pattern("%Y-%m-%dT%H:%M:%S.%eZ %l %v", spdlog::pattern_time_type::utc);
  spdlog::set_level(spdlog::level::from_str(flags.log_level));
  headroom::RunOperator(flags);
  return headroom::kExitDone;
} catch (const std::exception& error) {
  spdlog::critical("{}", error.what());
  return headroom::kExitFailed;
}
