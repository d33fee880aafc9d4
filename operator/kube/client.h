#pragma once

#include <chrono>
#include <functional>
#include <mutex>
#include <optional>
#include <stdexcept>
#include <stop_token>
#include <string>
#include <vector>

#include "operator/kube/api.h"
#include "operator/kube/credentials.h"
#include "operator/kube/object.h"
#include "operator/kube/transport.h"

namespace headroom::kube {

// The error for a request that the API server refused.
class ApiError : public std::runtime_error {
 public:
  // `body` is a Status object, or any other text that came with `code`.
  ApiError(int code, const std::string& body);

  int code() const { return code_; }
  // Returns the reason, such as "Conflict" or "AlreadyExists", which share a code.
  const std::string& reason() const { return reason_; }

 private:
  int code_;
  std::string reason_;
};

// A list parameter that lets the server answer from its own cache. That is moments old, and spares
// a server with an old etcd from reading every object of the namespace to apply a selector.
inline const Query::value_type kRecentWillDo{"resourceVersion", "0"};

struct ObjectList {
  std::vector<Json> items;
  std::string resource_version;
};

// Makes paced, authenticated calls to the API server. It is safe for concurrent use. Calls throw
// ApiError or TransportError. Reads are current unless they say otherwise. An empty `ns` means all.
class Client {
 public:
  using EventHandler = std::function<void(const std::string& type, Json object)>;

  // `transport` must outlive the client.
  Client(Transport& transport, Credentials credentials);

  // Returns the object, or null if there is none.
  Json Get(Api api, const std::string& ns, const std::string& name);
  ObjectList List(Api api, const std::string& ns, const Query& selectors = {});
  // Passes each object to `on_item`, and holds only one at a time. Returns the list's
  // resourceVersion.
  std::string ListEach(Api api, const std::string& ns, const Query& selectors,
                       const std::function<void(Json)>& on_item);
  Json Create(Api api, const Json& object);

  // Makes a list request that the caller can do without. Returns the answer as it came, which may
  // have any shape, or null if no JSON came within `patience`. It never throws, and does not retry
  // after a refusal.
  Json TryList(Api api, const std::string& ns, const Query& selectors,
               std::chrono::milliseconds patience);

  // Throws unless the type exists and may be listed.
  void CheckList(Api api, const std::string& ns);

  bool Serves(std::string_view api_group);

  // Both fail with "Conflict" unless `object` has the current resourceVersion.
  Json Update(Api api, const Json& object);
  Json UpdateStatus(Api api, const Json& object);

  // Deletes this very object, by UID, after its dependents. Does nothing if it is gone.
  void Delete(Api api, const Json& object);

  // Returns the last lines that a container wrote, or nothing while its log is unavailable.
  std::optional<std::string> TailLog(const Json& pod, std::string_view container, int lines);

  // Reports changes after `resource_version`, bookmarks included, until the server ends the
  // watch or `stop` is requested. An ERROR event is thrown as ApiError.
  void Watch(Api api, const std::string& ns, Query selectors, const std::string& resource_version,
             const std::stop_token& stop, const EventHandler& on_event);

 private:
  std::string Call(Request request);
  std::string Token();
  bool RenewsToken(const Response& response);
  void Pace();

  Transport& transport_;
  const Credentials credentials_;
  std::mutex pace_mutex_;
  std::chrono::steady_clock::time_point next_slot_;
};

}  // namespace headroom::kube
