#pragma once

#include <memory>
#include <string>

#include "engine/dumpfile/manifest.h"
#include "engine/runtime/attempt.h"

namespace headroom {

// The place where an attempt writes its dump. That is the request's folder, or the replacement
// below it while a finished dump is there that must outlast a failure of this one.
class DumpFolder {
 public:
  // It changes nothing.
  explicit DumpFolder(Attempt& attempt);

  Storage& files() const { return replacement_ ? *replacement_ : *home_; }
  // Returns the location of files(). A URL may hold keys, so it must never be shown.
  std::string location() const;
  // Returns the request's folder, as users are to see it.
  std::string shown() const { return home_->location(); }
  bool replaces() const { return replacement_ != nullptr; }

  // Locks the dump that is to be replaced, if any. Returns true if an earlier attempt had written
  // all of this run's dump, which is then in place.
  bool ClaimHome(const Owner& claimant);
  // Throws kFolderInUse if `dump` is partial and would replace one that is not.
  void RequireNoWorse(const Manifest& dump) const;
  // Puts the finished dump in its place. Afterwards files() is the request's folder.
  void Publish();

 private:
  Attempt& attempt_;
  std::unique_ptr<Storage> home_;
  std::unique_ptr<Storage> replacement_;
};

}  // namespace headroom
