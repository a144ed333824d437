#include "kube/resource_hint.h"

#include <utility>

#include "absl/strings/match.h"
#include "base/text.h"
#include "kube/well_known.h"

namespace plimsoll::kube {

std::string_view IntendedResource(std::string_view name) {
  if (name == kCpu || name == kMemory || name == kPods) return "";
  // Edit distance would take "gpu" for "cpu".
  constexpr std::pair<const char*, const char*> kTypos[] = {
      {"cpu", kCpu},    {"cpus", kCpu},  {"cup", kCpu}, {"mem", kMemory},
      {"ram", kMemory}, {"pods", kPods}, {"pod", kPods}};
  for (const auto& [typo, meant] : kTypos) {
    if (absl::EqualsIgnoreCase(ToAbsl(name), typo)) return meant;
  }
  constexpr std::string_view kStorage = "ephemeral-storage";
  return name == kStorage ? "" : NearestWord(name, {kMemory, kStorage});
}

std::string_view IntendedLimit(std::string_view name) {
  for (const std::string_view prefix : {"requests.", "limits.", "count/"}) {
    if (name.starts_with(prefix)) return name.substr(prefix.size());
  }
  if (name != kNodes && !NearestWord(name, {kNodes}).empty() && name != kPods) return kNodes;
  return IntendedResource(name);
}

}  // namespace plimsoll::kube
