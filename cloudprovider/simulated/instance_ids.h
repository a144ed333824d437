// How a simulated cloud spells the IDs of its instances.
#pragma once

#include <cstdint>
#include <string>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "cloudprovider/simulated/habits.h"

namespace plimsoll::cloudprovider {

inline constexpr char kIdPrefix[] = "plimsoll://";
inline constexpr char kPlaceholderPrefix[] = "aws:///zone/i-placeholder-";
inline constexpr char kResourceGroup[] = "/resourceGroups/MC_Production_Production_WestEurope/";
inline constexpr char kListedResourceGroup[] =
    "/resourceGroups/mc_production_production_westeurope/";

// As its Node has it.
inline std::string ProviderId(const CloudHabits& habits, const std::string& name, uint64_t serial) {
  if (!habits.azure_ids) return kIdPrefix + name;
  return absl::StrCat("azure:///subscriptions/00000000-0000-0000-0000-000000000000", kResourceGroup,
                      "providers/Microsoft.Compute/virtualMachineScaleSets/", name,
                      "-vmss/virtualMachines/", serial);
}

// As its group lists it. Either spelling may be given.
inline std::string ListedId(const CloudHabits& habits, const std::string& id) {
  return habits.azure_ids ? absl::StrReplaceAll(id, {{kResourceGroup, kListedResourceGroup}}) : id;
}

inline std::string PlaceholderId(const std::string& group, int64_t position) {
  return absl::StrCat(kPlaceholderPrefix, group, "-", position);
}

inline bool IsPlaceholderOf(const std::string& group, const std::string& id) {
  return absl::StartsWith(id, absl::StrCat(kPlaceholderPrefix, group, "-"));
}

}  // namespace plimsoll::cloudprovider
