#include "autoscaler/scheduling/device_allocator.h"

#include <algorithm>
#include <map>
#include <utility>

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "base/lookup.h"

namespace plimsoll::autoscaler {
namespace {

using Choice = DeviceModel::Choice;
using Match = DeviceModel::Match;

constexpr int64_t kMostSteps = 200'000;

class Search {
 public:
  Search(const DeviceModel& model, const DeviceModel::Layout& layout,
         absl::Span<const ClaimId> claims, DeviceUsage usage)
      : model_(model),
        layout_(layout),
        claims_(claims),
        usage_(std::move(usage)),
        watched_by_(layout.devices.size()) {}

  DeviceAllocation Run() && {
    for (const ClaimId claim : claims_) Validate(model_.claims[claim]);
    DeviceAllocation allocation = {.fits = error_.empty() && Solve({})};
    allocation.gave_up = steps_ >= kMostSteps;
    allocation.error = std::move(error_);
    if (!allocation.fits) return allocation;
    for (const ClaimId claim : claims_) {
      DeviceHolding& holding = allocation.holdings.emplace_back();
      holding.claim = claim;
      holding.planned = true;
    }
    for (const Taken& taken : taken_) {
      const uint32_t number = layout_.devices[taken.position].cluster_wide;
      if (!taken.choice->admin_access)
        allocation.holdings[taken.claim].picks.push_back(
            {number == kNone ? taken.position : number, taken.share});
    }
    return allocation;
  }

 private:
  struct Cursor {
    size_t claim = 0;
    size_t request = 0;
  };

  struct Taken {
    size_t claim;
    const Choice* choice;
    uint32_t position;
    uint32_t share;
  };

  Match MatchOf(const Choice& choice, size_t position) {
    const Match match = model_.MatchOf(choice.matcher, layout_.devices[position].kind);
    if (match == Match::kError && error_.empty())
      error_ = "a selector fails on a device: " + model_.errors[choice.matcher];
    return match;
  }

  int64_t Wanted(const Choice& choice) {
    if (!choice.all) return choice.count;
    if (layout_.has_broken_pool)
      error_ = "it asks for all devices, and a pool is incomplete or invalid";
    int64_t matching = 0;
    for (size_t i = 0; i < layout_.devices.size(); ++i)
      matching += MatchOf(choice, i) != Match::kNo ? 1 : 0;
    return matching;
  }

  void Validate(const DeviceModel::Claim& claim) {
    int64_t least = 0;
    for (const std::vector<Choice>& choices : claim.requests) {
      int64_t fewest = INT32_MAX;
      for (const Choice& choice : choices) fewest = std::min(fewest, Wanted(choice));
      least += fewest;
    }
    if (least > DeviceModel::kMostDevicesInClaim)
      error_ = absl::StrCat("a claim needs ", least, " devices, and may have ",
                            DeviceModel::kMostDevicesInClaim);
  }

  bool Solve(Cursor at) {
    if (at.claim == claims_.size()) return true;
    const auto& requests = model_.claims[claims_[at.claim]].requests;
    if (at.request == requests.size()) return Solve({at.claim + 1});
    const int64_t so_far =
        absl::c_count_if(taken_, [&](const Taken& taken) { return taken.claim == at.claim; });
    return absl::c_any_of(requests[at.request], [&](const Choice& choice) {
      const int64_t wanted = Wanted(choice);
      return wanted > 0 && wanted <= DeviceModel::kMostDevicesInClaim - so_far &&
             Fill(at, choice, wanted, 0);
    });
  }

  // Devices are taken in order, so each set is tried once.
  bool Fill(Cursor at, const Choice& choice, int64_t wanted, size_t from) {
    if (wanted == 0) return Solve({at.claim, at.request + 1});
    if (!choice.all && !MayFind(at, choice, wanted, from)) return false;
    absl::InlinedVector<uint32_t, 8> twins_tried;
    for (size_t i = from; i < layout_.devices.size() && error_.empty() && ++steps_ < kMostSteps;
         ++i) {
      const bool is_free = IsFree(at, choice, i);
      if (!is_free && !choice.all) continue;
      const Match match = MatchOf(choice, i);
      if (match == Match::kNo) continue;
      if (usage_.Users(i) == 0 && watched_by_[i] == 0) {
        if (absl::c_linear_search(twins_tried, layout_.devices[i].twin)) continue;
        twins_tried.push_back(layout_.devices[i].twin);
      }
      if (is_free && match == Match::kYes && Take(at, choice, wanted, i)) return true;
      if (choice.all) break;
    }
    return false;
  }

  // False if too few are left, and no selector would fail on the way to finding that out.
  bool MayFind(Cursor at, const Choice& choice, int64_t wanted, size_t from) const {
    for (size_t i = from; i < layout_.devices.size() && wanted > 0; ++i) {
      const Match match = model_.MatchOf(choice.matcher, layout_.devices[i].kind);
      if (match == Match::kError) return true;
      if (match == Match::kYes && IsFree(at, choice, i) && usage_.HasRoom(i, kNone)) --wanted;
    }
    return wanted == 0;
  }

  bool AllowsMultiple(size_t position) const {
    return model_.kinds[layout_.devices[position].kind].allows_multiple;
  }

  bool IsFree(Cursor at, const Choice& choice, size_t position) const {
    if (AllowsMultiple(position)) return true;
    if (choice.admin_access) return ((watched_by_[position] >> at.claim) & 1) == 0;
    return usage_.Users(position) == 0;
  }

  bool MeetsConstraints(Cursor at, const Choice& choice, size_t position) const {
    const auto& constraints = model_.claims[claims_[at.claim]].constraints;
    for (size_t i = 0; i < constraints.size(); ++i) {
      if (((choice.constraints >> i) & 1) == 0) continue;
      const auto [attribute, distinct] = constraints[i];
      const uint32_t value = layout_.devices[position].attributes[attribute];
      if (value == kNone) return false;
      for (const Taken& other : taken_) {
        if (other.claim != at.claim || ((other.choice->constraints >> i) & 1) == 0) continue;
        if ((layout_.devices[other.position].attributes[attribute] == value) == distinct)
          return false;
      }
    }
    return true;
  }

  // Takes the device and solves the rest, or changes nothing.
  bool Take(Cursor at, const Choice& choice, int64_t wanted, size_t position) {
    const uint32_t share =
        AllowsMultiple(position)
            ? model_.share_of.at({choice.matcher, layout_.devices[position].kind})
            : kNone;
    if (!usage_.HasRoom(position, share)) return false;
    if (!MeetsConstraints(at, choice, position)) {
      if (choice.all) error_ = "it asks for all devices, and they do not meet its constraint";
      return false;
    }
    const uint64_t watchers = watched_by_[position];
    watched_by_[position] |= uint64_t{1} << at.claim;
    usage_.Count(position, share, 1);
    taken_.push_back({at.claim, &choice, static_cast<uint32_t>(position), share});
    if (Fill(at, choice, wanted - 1, position + 1)) return true;
    taken_.pop_back();
    usage_.Count(position, share, -1);
    watched_by_[position] = watchers;
    return false;
  }

  const DeviceModel& model_;
  const DeviceModel::Layout& layout_;
  const absl::Span<const ClaimId> claims_;
  DeviceUsage usage_;
  absl::InlinedVector<uint64_t, 16> watched_by_;  // By position, a bit for each claim that has it.
  absl::InlinedVector<Taken, 8> taken_;
  std::string error_;
  int64_t steps_ = 0;
};

double Ratio(int64_t used, int64_t all) {
  return std::min(static_cast<double>(used) / static_cast<double>(std::max<int64_t>(all, 1)), 1.0);
}

}  // namespace

DeviceUsage::DeviceUsage(const DeviceModel& model, const DeviceModel::Layout& layout)
    : model_(model), layout_(layout), users_(layout.devices.size()) {}

void DeviceUsage::Add(const DeviceModel::Holding& holding, bool cluster_wide) {
  for (const DeviceModel::Pick& pick : holding.picks) {
    if ((pick.device >= DeviceModel::kClusterWide) != cluster_wide) continue;
    const auto is_picked = [&](const DeviceModel::Device& device) {
      return device.cluster_wide == pick.device;
    };
    const size_t position =
        cluster_wide ? absl::c_find_if(layout_.devices, is_picked) - layout_.devices.begin()
                     : pick.device;
    if (position < layout_.devices.size()) {
      Count(position, pick.share, 1);
    } else {
      CountCounters(model_.cluster_wide_uses[pick.device - DeviceModel::kClusterWide], 1);
    }
  }
}

void DeviceUsage::CountCounters(const DeviceModel::CounterUses& uses, int sign) {
  for (const auto& [counter, amount] : uses) counters_used_[counter] += sign * amount;
}

void DeviceUsage::Count(size_t position, uint32_t share, int sign) {
  const bool was_used = users_[position] > 0;
  users_[position] += sign;
  if (was_used != (users_[position] > 0)) CountCounters(layout_.devices[position].counters, sign);
  if (share == kNone) return;
  const std::vector<int64_t>& amounts = model_.shares[share];
  std::vector<int64_t>& consumed = consumed_[position];
  consumed.resize(amounts.size());
  for (size_t i = 0; i < amounts.size(); ++i) consumed[i] += sign * amounts[i];
}

int64_t DeviceUsage::Left(uint32_t counter) const {
  const int64_t all = counter >= DeviceModel::kClusterWide
                          ? model_.cluster_wide_counters[counter - DeviceModel::kClusterWide]
                          : layout_.counters[counter].amount;
  return all - FindOr(counters_used_, counter);
}

bool DeviceUsage::HasRoom(size_t position, uint32_t share) const {
  const DeviceModel::Device& device = layout_.devices[position];
  const auto is_short = [&](const auto& use) { return use.second > Left(use.first); };
  if (users_[position] == 0 && absl::c_any_of(device.counters, is_short)) return false;
  const std::vector<int64_t>* consumed = share == kNone ? nullptr : FindOrNull(consumed_, position);
  for (size_t i = 0; consumed != nullptr && i < consumed->size(); ++i) {
    if ((*consumed)[i] + model_.shares[share][i] > model_.kinds[device.kind].capacity[i])
      return false;
  }
  return true;
}

double DeviceUsage::ShareInUse(size_t position) const {
  const std::vector<int64_t>* consumed = FindOrNull(consumed_, position);
  if (consumed == nullptr || consumed->empty()) return users_[position] > 0 ? 1 : 0;
  double fullest = 0;
  for (size_t i = 0; i < consumed->size(); ++i)
    fullest = std::max(
        fullest, Ratio((*consumed)[i], model_.kinds[layout_.devices[position].kind].capacity[i]));
  return fullest;
}

double DeviceUsage::ShareInUse(std::string_view driver) const {
  std::map<uint32_t, double> by_set;
  double sum = 0;
  size_t whole_devices = 0;
  for (size_t i = 0; i < layout_.devices.size(); ++i) {
    const DeviceModel::Device& device = layout_.devices[i];
    if (device.cluster_wide != kNone || model_.kinds[device.kind].driver != driver) continue;
    for (const auto& [counter, amount] : device.counters) {
      double& fullest = by_set[layout_.counters[counter].set];
      fullest = std::max(fullest,
                         Ratio(FindOr(counters_used_, counter), layout_.counters[counter].amount));
    }
    if (!device.counters.empty()) continue;
    sum += ShareInUse(i);
    ++whole_devices;
  }
  for (const auto& [set, fullest] : by_set) sum += fullest;
  return sum / static_cast<double>(std::max<size_t>(whole_devices + by_set.size(), 1));
}

DeviceAllocation AllocateDevices(const DeviceModel& model, const DeviceModel::Layout& layout,
                                 absl::Span<const ClaimId> claims, DeviceUsage usage) {
  return Search(model, layout, claims, std::move(usage)).Run();
}

}  // namespace plimsoll::autoscaler
