#include "operator/controller/writes.h"

#include <spdlog/spdlog.h>

namespace headroom::controller {

using kube::Text;

std::string TryCreate(kube::Client& client, kube::Api api, const Json& object) {
  try {
    client.Create(api, object);
    return "";
  } catch (const kube::ApiError& error) {
    if (error.code() >= 500 || error.code() == 401 || error.code() == 429) throw;
    return error.what();
  }
}

JobDefaults ForCluster(kube::Client& client, JobDefaults defaults) {
  defaults.platform_sets_fs_group =
      defaults.platform_sets_fs_group || client.Serves("security.openshift.io");
  return defaults;
}

bool IsCurrent(kube::Client& client, kube::Api api, const Json& object) {
  const Json current = client.Get(api, kube::Namespace(object), kube::Name(object));
  return kube::ResourceVersion(current) == kube::ResourceVersion(object);
}

void Publish(kube::Client& client, kube::Api api, const Json& object, const Json& status,
             const std::vector<Json>& events) {
  if (status == kube::At(object, {"status"})) return;
  Json updated = object;
  updated["status"] = status;
  try {
    client.UpdateStatus(api, updated);
  } catch (const kube::ApiError& error) {
    // It changed or went away meanwhile. The watch will report that, and we decide afresh.
    if (error.reason() == "Conflict" || error.code() == 404) return;
    throw;
  }
  for (const Json& event : events) {
    const kube::Key key{Text(event, {"involvedObject", "kind"}), kube::Namespace(object),
                        kube::Name(object)};
    spdlog::info("{}: {}: {}", key.ToString(), Text(event, {"reason"}), Text(event, {"message"}));
    try {
      client.Create(kube::kEvents, event);
    } catch (const std::runtime_error& error) {
      spdlog::warn("{}: cannot record an Event: {}", key.ToString(), error.what());
    }
  }
}

void SetFinalizer(kube::Client& client, kube::Api api, Json object, std::string_view name,
                  bool present) {
  auto names = ReadList<std::string>(object["metadata"], "finalizers");
  std::erase(names, name);
  if (present) names.emplace_back(name);
  object["metadata"]["finalizers"] = names;
  try {
    client.Update(api, object);
  } catch (const kube::ApiError& error) {
    if (error.reason() != "Conflict" && error.code() != 404) throw;
  }
}

std::optional<std::chrono::seconds> Sweep(kube::Client& client, const Leftovers& leftovers) {
  for (const Json& job : leftovers.jobs) client.Delete(kube::kJobs, job);
  return leftovers.revisit;
}

}  // namespace headroom::controller
