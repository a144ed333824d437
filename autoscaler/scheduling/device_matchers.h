#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "autoscaler/scheduling/device_model.h"
#include "kube/devices/device_selectors.h"

namespace plimsoll::autoscaler {

// A counter's or a capacity's amount, as the model has it.
int64_t DeviceAmount(const kube::Quantity& quantity);

// The entry of a claim's list for this capacity of a device, or null.
const kube::Quantity* FindCapacity(const kube::ResourceList& list, std::string_view driver,
                                   const kube::DeviceCapacity& capacity);

// Works out which kinds of device each request may have. Add every matcher, then ask for every
// device's kind, and then Finish. The arguments must outlive it.
class DeviceMatchers {
 public:
  // With an empty `choice`, it is for the class alone.
  MatcherId Add(const kube::DeviceClass& device_class, const kube::DeviceChoice& choice);

  // Why one of its selectors cannot be evaluated, or empty.
  std::string ProblemOf(MatcherId id) const;

  const kube::DeviceClass& ClassOf(MatcherId id) const { return *matchers_[id].device_class; }

  uint32_t KindOf(std::string_view driver, const kube::Device& device) {
    return selectors_.KindOf(driver, device);
  }

  // Fills in the model's kinds, and all that it has by matcher.
  void Finish(DeviceModel& model);

 private:
  struct Matcher {
    const kube::DeviceClass* device_class;
    std::vector<kube::DeviceSelectors::SelectorId> selectors;
    std::vector<kube::Toleration> tolerations;
    kube::ResourceList capacity;
  };

  DeviceModel::Match Judge(MatcherId id, uint32_t kind, DeviceModel& model);

  kube::DeviceSelectors selectors_;
  std::vector<Matcher> matchers_;
  absl::flat_hash_map<std::pair<const void*, std::vector<uint32_t>>, std::vector<MatcherId>>
      by_selectors_;
};

}  // namespace plimsoll::autoscaler
