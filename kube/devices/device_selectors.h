#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/status/statusor.h"
#include "kube/devices/cel.h"

namespace plimsoll::kube {

// Evaluates selectors once for each kind of device. Devices are of one kind if they differ only in
// attributes that no selector reads, such as a serial number. Add every selector before asking for
// a kind. Not thread-safe, and the devices must outlive it.
class DeviceSelectors {
 public:
  using SelectorId = uint32_t;
  using KindId = uint32_t;

  enum class Verdict : uint8_t { kNo, kYes, kError };

  // The first device of a kind.
  struct Sample {
    std::string_view driver;
    const Device* device;
  };

  SelectorId Add(const std::string& expression);

  // Why it cannot be evaluated at all, if it cannot.
  const absl::Status& StatusOf(SelectorId id) const { return selectors_[id].program.status(); }

  KindId KindOf(std::string_view driver, const Device& device);
  const std::vector<Sample>& kinds() const { return kinds_; }

  // All must pass. It stops at the first that does not, and then sets any `error` that is not null.
  Verdict Evaluate(const std::vector<SelectorId>& selectors, KindId kind,
                   std::string* error = nullptr);

 private:
  struct Selector {
    absl::StatusOr<cel::Program> program;
    std::vector<std::optional<Verdict>> verdicts;  // By kind.
    std::string error;                             // The first.
    int64_t cost = 0;
  };

  bool IsRead(const DeviceAttribute& attribute) const {
    return reads_all_ || names_read_.contains(attribute.id);
  }
  bool IsOfKind(const Sample& device, KindId kind) const;
  Verdict VerdictOf(Selector& selector, KindId kind);

  std::deque<Selector> selectors_;
  absl::flat_hash_map<std::string, SelectorId> ids_;
  absl::flat_hash_set<std::string_view> names_read_;
  bool reads_all_ = false;
  std::vector<Sample> kinds_;
  absl::flat_hash_map<size_t, std::vector<KindId>> kinds_by_hash_;
  KindId latest_ = 0;
};

}  // namespace plimsoll::kube
