#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "autoscaler/groups/provider_join.h"

namespace plimsoll::autoscaler {

// Finds the Node objects that have outlived their machines: an instance once stood for them, none
// does now, and they are not ready. They count toward nothing.
class DeadNodes {
 public:
  // Takes them out of `joined.unlisted`. One that `may_be_alive` is spared.
  void Update(Joined& joined, absl::FunctionRef<bool(const kube::Node&)> may_be_alive);

  const std::set<std::string>& names() const { return names_; }

  // Hashes of the Nodes that an instance has stood for, in order.
  const std::vector<int64_t>& once_listed() const { return once_listed_; }
  void Restore(const std::vector<int64_t>& once_listed);

 private:
  std::set<std::string> names_;
  std::vector<int64_t> once_listed_;
};

}  // namespace plimsoll::autoscaler
