#pragma once

#include <bitset>
#include <cstddef>
#include <cstdint>

namespace plimsoll::kube {

// Why a node is launched or disrupted. The first four only launch nodes, and kEmpty only removes.
enum class ScaleReason : uint8_t {
  kPendingPods,
  kMinSize,
  kBuffer,
  kProvisioningRequest,
  kEmpty,
  kUnderutilized,
  kDrifted,  // A roll, by label or by date.
  kExpired,
  kUnhealthy,
};

inline constexpr const char* kScaleReasonNames[] = {
    "PendingPods", "MinSize", "Buffer",   "ProvisioningRequest", "Empty", "Underutilized",
    "Drifted",     "Expired", "Unhealthy"};

inline const char* NameOf(ScaleReason reason) {
  return kScaleReasonNames[static_cast<size_t>(reason)];
}

inline constexpr ScaleReason kLaunchReasons[] = {
    ScaleReason::kPendingPods,   ScaleReason::kMinSize,
    ScaleReason::kBuffer,        ScaleReason::kProvisioningRequest,
    ScaleReason::kUnderutilized, ScaleReason::kDrifted,
    ScaleReason::kExpired,       ScaleReason::kUnhealthy};
inline constexpr ScaleReason kDisruptionReasons[] = {
    ScaleReason::kEmpty, ScaleReason::kUnderutilized, ScaleReason::kDrifted, ScaleReason::kExpired,
    ScaleReason::kUnhealthy};

// Whether the node is replaced by a new one of its group, as against going for a saving.
inline bool IsRoll(ScaleReason reason) { return reason >= ScaleReason::kDrifted; }

class ScaleReasons {
 public:
  static ScaleReasons All() {
    ScaleReasons all;
    all.bits_.set();
    return all;
  }

  bool Has(ScaleReason reason) const { return bits_[static_cast<size_t>(reason)]; }
  bool Any() const { return bits_.any(); }
  void Set(ScaleReason reason, bool value = true) { bits_[static_cast<size_t>(reason)] = value; }
  void Add(ScaleReasons others) { bits_ |= others.bits_; }

  bool operator==(const ScaleReasons&) const = default;

 private:
  std::bitset<std::size(kScaleReasonNames)> bits_;
};

}  // namespace plimsoll::kube
