#pragma once

#include <string>
#include <vector>

#include "operator/kube/object.h"

namespace headroom::plugin {

using kube::Json;
using Arguments = std::vector<std::string>;

// Reaches the cluster by running kubectl, so that every kubeconfig and credential plugin works.
// kubectl prints its own complaints, and a call that fails throws.
class Kubectl {
 public:
  // `flags` go before the arguments of every call.
  explicit Kubectl(Arguments flags) : flags_(std::move(flags)) {}

  // Returns what `kubectl get` finds, or null if `arguments` allow it to find nothing.
  Json Get(Arguments arguments) const;
  void Change(const Arguments& arguments) const { Output(arguments); }

  // Lets kubectl write to our standard output. Returns whether it succeeded, and does not throw if
  // it fails.
  bool Show(const Arguments& arguments) const { return Run(arguments, nullptr); }

 private:
  std::string Output(const Arguments& arguments) const;
  bool Run(const Arguments& arguments, std::string* output) const;

  Arguments flags_;
};

}  // namespace headroom::plugin
