#include "engine/extract/writer/dump_folder.h"

#include "engine/dumpfile/replacement.h"
#include "engine/extract/writer/folder_claim.h"
#include "engine/source/complete_dump.h"
#include "engine/storage/location.h"

namespace headroom {
namespace {

std::string ReplacementOf(const Attempt& attempt) {
  return LocationBelow(attempt.request().location, kReplacementFolder);
}

}  // namespace

// Later attempts and steps are not told to restart, and know a replacement by what it has begun.
DumpFolder::DumpFolder(Attempt& attempt)
    : attempt_(attempt),
      home_(OpenStorage(attempt.request().location, attempt.stop())),
      replacement_(OpenStorage(ReplacementOf(attempt), attempt.stop())) {
  if (HasWholeReplacement(*home_)) return;
  if (home_->WrittenAt(kManifestFile) &&
      (attempt.retry_state().restart || FindUnfinished(*replacement_, OwnerFor(attempt.request()))))
    return;
  replacement_.reset();
}

std::string DumpFolder::location() const {
  return replacement_ ? ReplacementOf(attempt_) : attempt_.request().location;
}

bool DumpFolder::ClaimHome(const Owner& claimant) {
  if (!replacement_) return false;
  ClaimFolder(*home_, claimant, /*restart=*/true, attempt_.tracker(), attempt_.stop());
  if (!HasWholeReplacement(*home_)) return false;
  const bool is_asked_for = ReadOwner(*replacement_).request == claimant.request;
  Publish();
  if (!attempt_.retry_state().restart) return is_asked_for;
  replacement_ = OpenStorage(ReplacementOf(attempt_), attempt_.stop());
  return false;
}

void DumpFolder::RequireNoWorse(const Manifest& dump) const {
  const auto rank = [](const Manifest& each) {
    if (each.masked) return 0;
    return each.IsPartial() ? 1 : 2;
  };
  if (!replacement_ || rank(dump) == 2) return;
  try {
    if (rank(CompleteDump(*home_, attempt_.job_memory(), attempt_.stop()).manifest()) <= rank(dump))
      return;
  } catch (const Error& error) {
    if (error.reason() != Reason::kDumpDamaged) throw;
    return;
  }
  if (rank(dump) == 0) {
    throw Error(Reason::kFolderInUse,
                "{} holds a backup, which a masked dump does not replace; choose "
                "another folder",
                shown());
  }
  throw Error(Reason::kFolderInUse,
              "{} holds a whole dump, which a partial one does not replace; choose another folder. "
              "The new dump would lack {}",
              shown(), DescribeOmissions(dump.omissions));
}

void DumpFolder::Publish() {
  if (!replacement_) return;
  replacement_.reset();
  PutReplacementInPlace(*home_, attempt_.request().location, attempt_.stop());
}

}  // namespace headroom
