#pragma once

#include <array>
#include <string>
#include <utility>

#include "engine/base/options.h"
#include "operator/controller/status.h"
#include "operator/kube/api.h"

namespace headroom::controller {

inline constexpr std::string_view kApiVersion = "headroom.dev/v1alpha1";
inline constexpr std::array kKinds = {JobKind::kDump, JobKind::kImport, JobKind::kAnalyze};

constexpr kube::Api ApiOf(JobKind kind) {
  constexpr auto kPlurals = Spellings("dumps", "imports", "analyzes");
  return {"/apis/headroom.dev/v1alpha1", kPlurals.at(static_cast<size_t>(kind))};
}

inline kube::Key KeyOf(JobKind kind, const Json& object) {
  return {std::string(NameOf(kind)), kube::Namespace(object), kube::Name(object)};
}

// A Dump, Import or Analyze as it was read.
struct Resource {
  Resource(JobKind resource_kind, Json json)
      : kind(resource_kind),
        object(std::move(json)),
        status(ReadStatus(kube::At(object, {"status"}))) {}

  const Json& spec() const { return kube::At(object, {"spec"}); }
  int64_t generation() const { return object.at("metadata").value("generation", int64_t{0}); }
  bool suspended() const { return kube::At(spec(), {"suspend"}) == true; }
  kube::Key key() const { return KeyOf(kind, object); }
  Time creation_time() const {
    return kube::ParseTime(kube::Text(object, {"metadata", "creationTimestamp"})).value_or(Time());
  }

  // A resource that was refused before any attempt has not run, so a corrected spec revives it.
  bool IsSettled() const {
    return status.IsFinished() &&
           (!status.attempts.empty() || status.observed_generation == generation());
  }

  JobKind kind;
  Json object;
  Status status;
};

}  // namespace headroom::controller
