#include "autoscaler/scheduling/device_matchers.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "autoscaler/scheduling/node_classes.h"
#include "autoscaler/scheduling/requests.h"
#include "base/lookup.h"
#include "base/text.h"

namespace plimsoll::autoscaler {
namespace {

using Match = DeviceModel::Match;
using Verdict = kube::DeviceSelectors::Verdict;

// What an allocation takes of a capacity that is shared. Nothing if its policy forbids the request.
std::optional<int64_t> Consumed(const kube::DeviceCapacity& capacity,
                                const kube::Quantity* requested) {
  if (requested == nullptr) return DeviceAmount(capacity.default_request.value_or(capacity.value));
  if (!capacity.valid_values.empty()) {
    const auto valid = absl::c_lower_bound(capacity.valid_values, *requested);
    return valid == capacity.valid_values.end() ? std::nullopt
                                                : std::optional(DeviceAmount(*valid));
  }
  const int64_t least = DeviceAmount(capacity.min.value_or(kube::Quantity()));
  const int64_t step = std::max<int64_t>(DeviceAmount(capacity.step.value_or(kube::Quantity())), 1);
  const int64_t amount =
      least + (std::max<int64_t>(DeviceAmount(*requested) - least, 0) + step - 1) / step * step;
  return capacity.max && amount > DeviceAmount(*capacity.max) ? std::nullopt
                                                              : std::optional(amount);
}

// Nothing if the device is too small for the request.
std::optional<std::vector<int64_t>> ShareOf(const kube::ResourceList& requests,
                                            const kube::DeviceSelectors::Sample& sample) {
  std::vector<int64_t> share;
  size_t found = 0;
  for (const kube::DeviceCapacity& capacity : sample.device->capacity) {
    const kube::Quantity* requested = FindCapacity(requests, sample.driver, capacity);
    found += requested != nullptr ? 1 : 0;
    const std::optional<int64_t> amount =
        sample.device->allows_multiple_allocations
            ? Consumed(capacity, requested)
            : DeviceAmount(requested != nullptr ? *requested : kube::Quantity());
    if (!amount || *amount > DeviceAmount(capacity.value)) return std::nullopt;
    share.push_back(*amount);
  }
  return found == requests.size() ? std::optional(std::move(share)) : std::nullopt;
}

}  // namespace

int64_t DeviceAmount(const kube::Quantity& quantity) {
  return std::clamp<int64_t>(quantity.MilliValue(), 0, kBoundless);
}

const kube::Quantity* FindCapacity(const kube::ResourceList& list, std::string_view driver,
                                   const kube::DeviceCapacity& capacity) {
  if (list.empty()) return nullptr;
  const kube::Quantity* bare = capacity.domain.empty() ? FindOrNull(list, capacity.id) : nullptr;
  if (bare != nullptr) return bare;
  return FindOrNull(list, absl::StrCat(capacity.domain.empty() ? ToAbsl(driver) : capacity.domain,
                                       "/", capacity.id));
}

MatcherId DeviceMatchers::Add(const kube::DeviceClass& device_class,
                              const kube::DeviceChoice& choice) {
  Matcher matcher = {&device_class, {}, choice.tolerations, choice.capacity};
  for (const std::vector<std::string>* expressions : {&device_class.selectors, &choice.selectors}) {
    for (const std::string& expression : *expressions)
      matcher.selectors.push_back(selectors_.Add(expression));
  }
  std::vector<MatcherId>& alike = by_selectors_[{&device_class, matcher.selectors}];
  for (const MatcherId id : alike) {
    if (matchers_[id].tolerations == matcher.tolerations &&
        matchers_[id].capacity == matcher.capacity)
      return id;
  }
  alike.push_back(static_cast<MatcherId>(matchers_.size()));
  matchers_.push_back(std::move(matcher));
  return alike.back();
}

std::string DeviceMatchers::ProblemOf(MatcherId id) const {
  const Matcher& matcher = matchers_[id];
  for (size_t i = 0; i < matcher.selectors.size(); ++i) {
    const absl::Status& status = selectors_.StatusOf(matcher.selectors[i]);
    if (status.ok()) continue;
    const bool of_class = i < matcher.device_class->selectors.size();
    return absl::StrCat(
        of_class ? "DeviceClass " + Printable(matcher.device_class->meta.name) : "a claim",
        " has a CEL selector (", status.message(), ")");
  }
  return "";
}

Match DeviceMatchers::Judge(MatcherId id, uint32_t kind, DeviceModel& model) {
  const Matcher& matcher = matchers_[id];
  const Verdict verdict = selectors_.Evaluate(
      matcher.selectors, kind, model.errors[id].empty() ? &model.errors[id] : nullptr);
  if (verdict != Verdict::kYes) return verdict == Verdict::kNo ? Match::kNo : Match::kError;

  const kube::DeviceSelectors::Sample& sample = selectors_.kinds()[kind];
  const std::optional<std::vector<int64_t>> share = ShareOf(matcher.capacity, sample);
  if (!share) return Match::kNo;
  if (sample.device->allows_multiple_allocations)
    model.share_of[{id, kind}] = model.shares.Intern(*share);
  const auto is_tolerated = [&](const kube::Taint& taint) {
    return Tolerates(matcher.tolerations, taint);
  };
  return absl::c_all_of(sample.device->taints, is_tolerated) ? Match::kYes : Match::kTainted;
}

void DeviceMatchers::Finish(DeviceModel& model) {
  for (const auto& [driver, device] : selectors_.kinds()) {
    DeviceModel::DeviceKind& kind = model.kinds.emplace_back(
        DeviceModel::DeviceKind{driver, device->allows_multiple_allocations});
    for (const kube::DeviceCapacity& capacity : device->capacity) {
      if (kind.allows_multiple) kind.capacity.push_back(DeviceAmount(capacity.value));
    }
  }
  model.errors.resize(matchers_.size());
  for (MatcherId id = 0; id < matchers_.size(); ++id) {
    model.class_names.emplace_back(matchers_[id].device_class->meta.name);
    std::vector<Match>& matches = model.matches.emplace_back(model.kinds.size());
    for (uint32_t kind = 0; kind < matches.size(); ++kind) matches[kind] = Judge(id, kind, model);
  }
}

}  // namespace plimsoll::autoscaler
