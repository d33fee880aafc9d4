#include <spdlog/spdlog.h>

#include <CLI/CLI.hpp>
#include <csignal>
#include <optional>
#include <thread>

#include "operator/controller/controller.h"
#include "operator/kube/transport.h"

namespace headroom {
namespace {

struct OperatorFlags {
  std::string kubeconfig;
  std::string context;
  std::string health_address;
  std::string log_level = "info";
  controller::JobDefaults job;
};

void DeclareFlags(CLI::App& app, OperatorFlags& flags) {
  app.set_version_flag("--version", HEADROOM_VERSION);
  app.add_option("--job-image", flags.job.image, "Image of job pods")->required();
  app.add_option("--job-image-pull-policy", flags.job.image_pull_policy, "When to pull that image")
      ->check(CLI::IsMember({"Always", "IfNotPresent", "Never"}))
      ->capture_default_str();
  CLI::Option* kubeconfig = app.add_option("--kubeconfig", flags.kubeconfig,
                                           "Use this file, not the pod's service account");
  app.add_option("--context", flags.context, "Use this context, not the kubeconfig's current one")
      ->needs(kubeconfig);
  app.add_option("--health-address", flags.health_address,
                 "Serve /healthz and /readyz at HOST:PORT");
  app.add_option("--log-level", flags.log_level, "Least severity to log")
      ->check(CLI::IsMember({"debug", "info", "warning", "error"}))
      ->capture_default_str();
}

kube::Response ProbeAnswer(bool good, const std::string& complaint) {
  return good ? kube::Response{200, "ok\n"} : kube::Response{503, complaint + "\n"};
}

void RunOperator(const OperatorFlags& flags) {
  // Blocked before any thread starts, so that only sigwait() below receives them.
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGINT);
  sigaddset(&signals, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);

  const kube::Credentials credentials =
      flags.kubeconfig.empty() ? kube::InClusterCredentials()
                               : kube::KubeconfigCredentials(flags.kubeconfig, flags.context);
  const std::unique_ptr<kube::Transport> transport = kube::Connect(credentials);
  kube::Client client(*transport, credentials);
  controller::Controller controller(client, flags.job, [] {
    return std::chrono::floor<std::chrono::microseconds>(std::chrono::system_clock::now());
  });

  std::optional<kube::HttpServer> probes;
  if (!flags.health_address.empty()) {
    probes.emplace(
        flags.health_address,
        kube::HttpServer::Routes{
            {"/healthz", [&] { return ProbeAnswer(controller.Alive(), "a reconcile is stuck"); }},
            {"/readyz", [&] { return ProbeAnswer(controller.Ready(), "still listing"); }}});
  }

  spdlog::info("headroom-operator {} connecting to {}", HEADROOM_VERSION, credentials.server);
  const std::jthread running([&](const std::stop_token& stop) { controller.Run(stop); });
  int received = 0;
  sigwait(&signals, &received);
  spdlog::info("stopping; jobs run on");
}

}  // namespace
}  // namespace headroom

int main(int argc, char** argv) try {
  headroom::OperatorFlags flags;
  CLI::App app("Runs the cluster's Dump, Import and Analyze resources.", "headroom-operator");
  headroom::DeclareFlags(app, flags);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? headroom::kExitDone : headroom::kExitUsage;
  }
  spdlog::set_pattern("%Y-%m-%dT%H:%M:%S.%eZ %l %v", spdlog::pattern_time_type::utc);
  spdlog::set_level(spdlog::level::from_str(flags.log_level));
  headroom::RunOperator(flags);
  return headroom::kExitDone;
} catch (const std::exception& error) {
  spdlog::critical("{}", error.what());
  return headroom::kExitFailed;
}
