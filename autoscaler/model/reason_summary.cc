#include "autoscaler/model/reason_summary.h"

#include <map>

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"

namespace plimsoll::autoscaler {

std::string Summarise(const std::vector<Reason>& reasons) {
  constexpr size_t kMostNamed = 3;
  const auto suits = [](const Reason& reason) {
    return reason.code != "DoesNotFit" && reason.code != "NoTemplate";
  };
  const bool any_suits = absl::c_any_of(reasons, suits);
  std::map<std::string, std::vector<std::string>> groups_by_message;
  for (const Reason& reason : reasons) {
    if (suits(reason) == any_suits) groups_by_message[reason.message].push_back(reason.node_group);
  }
  std::vector<std::string> parts;
  for (const auto& [message, groups] : groups_by_message) {
    if (parts.size() == kMostNamed) {
      parts.push_back(absl::StrCat("and ", groups_by_message.size() - kMostNamed, " more"));
      break;
    }
    const std::string which = groups.size() > kMostNamed ? absl::StrCat(groups.size(), " groups")
                                                         : absl::StrJoin(groups, ", ");
    parts.push_back(which.empty() ? message : absl::StrCat(which, ": ", message));
  }
  return absl::StrJoin(parts, "; ");
}

}  // namespace plimsoll::autoscaler
