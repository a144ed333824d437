// The RBAC rules that this process has been found to lack.
#pragma once

#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/time/time.h"

namespace plimsoll::autoscaler {

struct MissingRule {
  bool operator==(const MissingRule&) const = default;

  std::string resource;  // Such as "pods/eviction". Empty for a path that is no resource's.
  // The API server's words: User "u" cannot list resource "pods" in API group ""
  std::string text;
  std::string scope;  // What follows them: at the cluster scope, or in a namespace.

  std::string ToString() const { return text + scope; }
};

// Thread-safe. Times are by a monotonic clock.
class MissingRules {
 public:
  // A call that is not made again cannot show that its rule was granted. This is longer than the
  // longest back-off of a group.
  static constexpr absl::Duration kForgetAfter = absl::Hours(1);

  // `call` names calls that need the same rule. An `answer` with the API server's words for a
  // missing rule adds it, whatever its code. One that shows that the call was allowed removes it.
  void Note(const std::string& call, const absl::Status& answer, absl::Duration uptime);

  // Each once, however many calls and namespaces need it, and sorted.
  std::vector<MissingRule> Current(absl::Duration uptime);

 private:
  struct Refusal {
    MissingRule rule;
    absl::Duration at;
  };

  std::mutex mutex_;
  std::map<std::string, Refusal> refusals_;  // By call.
};

}  // namespace plimsoll::autoscaler
