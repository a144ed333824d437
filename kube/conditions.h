#pragma once

#include <string_view>
#include <vector>

#include "absl/time/time.h"
#include "plimsoll/kube/metadata.h"

namespace plimsoll::kube {

// The condition of this type if its status is True, and otherwise null.
const Condition* FindTrueCondition(const std::vector<Condition>& conditions, std::string_view type);

// Adds `ours`, or puts it in place of the one of its type. Its transition time is `now` only if its
// status is new.
void SetCondition(Condition ours, absl::Time now, std::vector<Condition>& conditions);

}  // namespace plimsoll::kube
