#include "operator/kube/client.h"

#include <fmt/format.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <thread>
#include <utility>

#include "engine/base/clock.h"
#include "operator/kube/backoff.h"

namespace headroom::kube {
namespace {

constexpr int kMaxTries = 10;
constexpr std::chrono::milliseconds kRequestInterval{20};
constexpr int kRequestBurst = 100;
// The transport holds a page's text up to three times, and every cache may be listing.
constexpr int kPageItems = 50;
constexpr int kItemDepth = 2;  // {"items": [{...}]}
constexpr size_t kMostOptionalBytes = 1 << 20;
constexpr std::chrono::milliseconds kFirstThrottle{100};
constexpr std::chrono::seconds kLongestRetryAfter{10};
constexpr std::chrono::seconds kLongestWatch{75};
static_assert(kLongestWatch < Transport::kStreamIdleTimeout);

std::string CollectionPath(Api api, const std::string& ns) {
  if (ns.empty()) return fmt::format("{}/{}", api.prefix, api.plural);
  return fmt::format("{}/namespaces/{}/{}", api.prefix, ns, api.plural);
}

std::string ObjectPath(Api api, const Json& object) {
  return CollectionPath(api, Namespace(object)) + "/" + Name(object);
}

std::string StatusField(const std::string& body, std::string_view field) {
  return Text(Json::parse(body, nullptr, /*allow_exceptions=*/false), {field});
}

std::string RefusalMessage(int code, const std::string& body) {
  const std::string message = StatusField(body, "message");
  return message.empty() ? fmt::format("HTTP {}: {:.200}", code, body) : message;
}

// Text from a container may be cut in the middle of a character.
std::string Serialize(const Json& object) {
  return object.dump(-1, ' ', /*ensure_ascii=*/false, Json::error_handler_t::replace);
}

// Field ownership is often most of an object, and nothing here reads it.
Json Slim(Json object) {
  if (object.contains("metadata")) object["metadata"].erase("managedFields");
  return object;
}

}  // namespace

ApiError::ApiError(int code, const std::string& body)
    : std::runtime_error(RefusalMessage(code, body)),
      code_(code),
      reason_(StatusField(body, "reason")) {}

Client::Client(Transport& transport, Credentials credentials)
    : transport_(transport), credentials_(std::move(credentials)) {}

Json Client::Get(Api api, const std::string& ns, const std::string& name) {
  try {
    return Slim(Json::parse(Call({.path = CollectionPath(api, ns) + "/" + name})));
  } catch (const ApiError& error) {
    if (error.code() == 404) return nullptr;
    throw;
  }
}

ObjectList Client::List(Api api, const std::string& ns, const Query& selectors) {
  ObjectList list;
  list.resource_version =
      ListEach(api, ns, selectors, [&](Json item) { list.items.push_back(std::move(item)); });
  return list;
}

std::string Client::ListEach(Api api, const std::string& ns, const Query& selectors,
                             const std::function<void(Json)>& on_item) {
  const auto take_item = [&](int depth, Json::parse_event_t event, Json& parsed) {
    if (depth != kItemDepth || event != Json::parse_event_t::object_end) return true;
    on_item(Slim(std::move(parsed)));
    return false;
  };
  Request request{.path = CollectionPath(api, ns), .query = selectors};
  request.query["limit"] = std::to_string(kPageItems);
  // An expired page token throws 410, and the caller's retry starts from the first page.
  while (true) {
    const Json page = Json::parse(Call(request), take_item);
    request.query["continue"] = Text(page, {"metadata", "continue"});
    if (request.query["continue"].empty()) return ResourceVersion(page);
    request.query.erase(kRecentWillDo.first);
  }
}

Json Client::Create(Api api, const Json& object) {
  return Json::parse(Call({.method = "POST",
                           .path = CollectionPath(api, Namespace(object)),
                           .query = {{"fieldValidation", "Strict"}},
                           .body = Serialize(object)}));
}

// Only a stream can be ended at a set time, however its answer trickles in.
Json Client::TryList(Api api, const std::string& ns, const Query& selectors,
                     std::chrono::milliseconds patience) {
  try {
    Pace();
    std::stop_source late;
    const std::jthread timer([&](const std::stop_token& answered) {
      if (Sleep(patience, answered)) late.request_stop();
    });
    std::string body;
    const Response response =
        transport_.Stream({.path = CollectionPath(api, ns), .query = selectors, .token = Token()},
                          late.get_token(), [&](std::string_view chunk) {
                            body += chunk;
                            if (body.size() > kMostOptionalBytes)
                              throw TransportError("the answer is too long");
                          });
    if (late.stop_requested()) throw TransportError("no answer came in time");
    if (response.status == 404) return nullptr;  // The cluster does not serve this type.
    if (response.status != 200) throw ApiError(response.status, response.body);
    return Json::parse(body);
  } catch (const std::exception& error) {
    spdlog::warn("going on without {}: {:.300}", CollectionPath(api, ns), error.what());
    return nullptr;
  }
}

void Client::CheckList(Api api, const std::string& ns) {
  Call({.path = CollectionPath(api, ns), .query = {{"limit", "1"}}});
}

bool Client::Serves(std::string_view api_group) {
  try {
    Call({.path = fmt::format("/apis/{}", api_group)});
    return true;
  } catch (const ApiError& error) {
    if (error.code() == 404 || error.code() == 403) return false;
    throw;
  }
}

Json Client::Update(Api api, const Json& object) {
  return Json::parse(
      Call({.method = "PUT", .path = ObjectPath(api, object), .body = Serialize(object)}));
}

Json Client::UpdateStatus(Api api, const Json& object) {
  // Validation is strict, or an outdated CRD would silently drop what we mean to remember.
  return Json::parse(Call({.method = "PUT",
                           .path = ObjectPath(api, object) + "/status",
                           .query = {{"fieldValidation", "Strict"}},
                           .body = Serialize(object)}));
}

void Client::Delete(Api api, const Json& object) {
  const Json options = {{"propagationPolicy", "Foreground"},
                        {"preconditions", {{"uid", Uid(object)}}}};
  try {
    Call({.method = "DELETE", .path = ObjectPath(api, object), .body = options.dump()});
  } catch (const ApiError& error) {
    if (error.code() != 404 && error.reason() != "Conflict") throw;
  }
}

std::optional<std::string> Client::TailLog(const Json& pod, std::string_view container, int lines) {
  try {
    return Call({.path = ObjectPath(kPods, pod) + "/log",
                 .query = {{"container", std::string(container)},
                           {"tailLines", std::to_string(lines)},
                           {"limitBytes", std::to_string(2 << 20)}}});
  } catch (const std::runtime_error& error) {
    // The log comes from the pod's node, which may be gone for good.
    spdlog::warn("cannot read the log of pod {}/{}: {}", Namespace(pod), Name(pod), error.what());
    return std::nullopt;
  }
}

void Client::Watch(Api api, const std::string& ns, Query selectors,
                   const std::string& resource_version, const std::stop_token& stop,
                   const EventHandler& on_event) {
  const auto timeout = std::chrono::ceil<std::chrono::seconds>(Jittered(kLongestWatch));
  selectors.insert({{"watch", "true"},
                    {"allowWatchBookmarks", "true"},
                    {"resourceVersion", resource_version},
                    {"timeoutSeconds", std::to_string(timeout.count())}});
  std::string pending;
  const auto on_chunk = [&](std::string_view chunk) {
    for (size_t end = 0; (end = chunk.find('\n')) != std::string_view::npos;) {
      Json event = Json::parse(std::exchange(pending, "").append(chunk.substr(0, end)));
      chunk.remove_prefix(end + 1);
      const std::string type = Text(event, {"type"});
      Json& object = event["object"];
      if (type == "ERROR") throw ApiError(object.value("code", 500), object.dump());
      on_event(type, Slim(std::move(object)));
    }
    pending += chunk;
  };
  const Response response = transport_.Stream(
      {.path = CollectionPath(api, ns), .query = std::move(selectors), .token = Token()}, stop,
      on_chunk);
  if (response.status == 200) return;
  RenewsToken(response);
  throw ApiError(response.status, response.body);
}

std::string Client::Call(Request request) {
  for (int tries = 1;; ++tries) {
    Pace();
    request.token = Token();
    Response response;
    try {
      response = transport_.Send(request);
    } catch (const TransportError&) {
      // A read is retried once, in case the server had closed a pooled connection. A write never
      // is.
      if (request.method == "GET" && tries == 1) continue;
      throw;
    }
    if (response.status / 100 == 2) return std::move(response.body);
    if (tries < kMaxTries &&
        (response.status == 429 || (response.status >= 500 && response.retry_after))) {
      // A proxy's 429 may not say when. It was not carried out, so even a write can be repeated.
      const std::chrono::milliseconds wait =
          response.retry_after ? *response.retry_after
                               : Jittered(Backoff(tries - 1, kFirstThrottle, kLongestRetryAfter));
      std::this_thread::sleep_for(std::min<std::chrono::milliseconds>(wait, kLongestRetryAfter));
    } else if (tries == kMaxTries || !RenewsToken(response)) {
      throw ApiError(response.status, response.body);
    }
  }
}

std::string Client::Token() {
  return credentials_.token_file ? credentials_.token_file->Get() : credentials_.token;
}

bool Client::RenewsToken(const Response& response) {
  return response.status == 401 && credentials_.token_file && credentials_.token_file->Reload();
}

void Client::Pace() {
  std::unique_lock lock(pace_mutex_);
  const auto earliest = std::chrono::steady_clock::now() - kRequestBurst * kRequestInterval;
  const auto slot = next_slot_ = std::max(next_slot_, earliest) + kRequestInterval;
  lock.unlock();
  std::this_thread::sleep_until(slot);
}

}  // namespace headroom::kube
