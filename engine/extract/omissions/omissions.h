#pragma once

#include <string>
#include <vector>

#include "engine/base/options.h"
#include "engine/base/progress.h"

namespace headroom {

// Sorts what a dump lacks into what its `omit` accepts and what makes it partial.
class Omissions {
 public:
  // The options must outlive it.
  explicit Omissions(const DumpOptions& options) : options_(&options) {}

  // `omit` is the value that accepts it. `cure` is empty, or a phrase such as "grant it TRIGGER".
  void Add(Omit omit, Omission omission, std::string_view cure = "");

  // The reason of each ends in what to do about it.
  const std::vector<Omission>& unaccepted() const { return unaccepted_; }
  const std::vector<Omission>& accepted() const { return accepted_; }

 private:
  const DumpOptions* options_;
  std::vector<Omission> unaccepted_;
  std::vector<Omission> accepted_;
};

}  // namespace headroom
