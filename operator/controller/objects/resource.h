#pragma once

#include <array>
#include <string>
#include <utility>

#include "engine/base/options.h"
#include "operator/controller/objects/status.h"
#include "operator/kube/api.h"

namespace headroom::controller {

inline constexpr std::string_view kApiVersion = "headroom.dev/v1alpha1";
inline constexpr std::string_view kResumeAnnotation = "headroom.dev/resume";
inline constexpr std::string_view kScheduleLabel = "headroom.dev/schedule";
inline constexpr std::array kKinds = {JobKind::kDump, JobKind::kImport, JobKind::kAnalyze,
                                      JobKind::kRestoreTest, JobKind::kBinlogArchive};

constexpr kube::Api ApiOf(JobKind kind) {
  constexpr auto kPlurals =
      Spellings("dumps", "imports", "analyzes", "restoretests", "binlogarchives");
  return {"/apis/headroom.dev/v1alpha1", kPlurals.at(static_cast<size_t>(kind))};
}

inline kube::Key KeyOf(JobKind kind, const Json& object) {
  return {std::string(NameOf(kind)), kube::Namespace(object), kube::Name(object)};
}

inline int64_t GenerationOf(const Json& object) {
  return object.at("metadata").value("generation", int64_t{0});
}

inline Time CreationTimeOf(const Json& object) {
  return ReadTime(kube::At(object, {"metadata"}), "creationTimestamp").value_or(Time());
}

// A resource of one of those kinds, as it was read.
struct Resource {
  Resource(JobKind resource_kind, Json json)
      : kind(resource_kind),
        object(std::move(json)),
        status(ReadStatus(kube::At(object, {"status"}))) {}

  const Json& spec() const { return kube::At(object, {"spec"}); }
  int64_t generation() const { return GenerationOf(object); }
  bool suspended() const { return kube::At(spec(), {"suspend"}) == true; }
  kube::Key key() const { return KeyOf(kind, object); }
  Time creation_time() const { return CreationTimeOf(object); }
  std::string resume_request() const {
    return kube::Text(object, {"metadata", "annotations", kResumeAnnotation});
  }

  // An archive reads the server as a replica does, and for ever, so it takes no turn on it.
  bool TakesTurns() const { return kind != JobKind::kBinlogArchive; }

  // An archive is meant to run for ever, so any edit of it asks for that too.
  bool WantsResume() const {
    const std::string request = resume_request();
    return status.phase == Phase::kFailed &&
           ((!request.empty() && request != status.last_resume) ||
            (kind == JobKind::kBinlogArchive && status.observed_generation != generation()));
  }

  // Returns whether the resource has finished and needs no more work. A resource that was refused
  // before any attempt has not run, so a corrected spec revives it.
  bool IsSettled() const {
    return status.IsFinished() && !WantsResume() &&
           (!status.attempts.empty() || status.observed_generation == generation());
  }

  // Returns whether it loads a dump, and has yet to learn which.
  bool LacksSource() const {
    const Json& from = kube::At(spec(), {"from"});
    const bool latest = ReadOptional<bool>(from, "latest").value_or(kind == JobKind::kRestoreTest);
    return status.source.is_null() && (from.contains("dumpRef") || latest);
  }

  // Returns whether it is a Dump that has written a folder which restores, whole or not.
  bool WroteDump() const {
    return kind == JobKind::kDump && (status.phase == Phase::kSucceeded || status.IsPartial());
  }

  // Returns whether it may yet read its dump. A failed Import goes on from there when resumed.
  bool NeedsItsDump() const {
    return LoadsDump(kind) &&
           (!IsSettled() || (kind == JobKind::kImport && status.phase == Phase::kFailed));
  }

  JobKind kind;
  Json object;
  Status status;
};

}  // namespace headroom::controller
