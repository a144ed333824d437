#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "autoscaler/scheduling/device_model.h"
#include "autoscaler/scheduling/snapshot.h"

namespace plimsoll::autoscaler {

class DeviceUsage;

// Which devices are taken in a Draft. A node's whole state is one number, so undoing is cheap, and
// a search that was made for one node serves all that are in the same state. Fits and RoomFor fill
// that cache, so they do not suit many threads.
class DeviceDraft {
 public:
  // The fullest driver of each sort, on a node that has its own devices of one.
  struct Shares {
    std::optional<double> gpus;
    double others = 0;
  };

  explicit DeviceDraft(const Snapshot& snapshot);

  void AppendRow(const Snapshot::Row& row);
  void DropLastRow();

  bool Fits(NeedId need, NodeId node) const { return RoomFor(need, node, 1) > 0; }
  int64_t RoomFor(NeedId need, NodeId node, int64_t most) const;

  // If the claims do not fit, they are given nothing.
  void Take(NeedId need, NodeId node) { Take(need, node, /*has_own_devices=*/false); }
  // `planned` tells a pod that was placed in the draft from one that runs there.
  void Release(NeedId need, NodeId node, bool planned);

  // What Take would give each claim that is yet to be allocated.
  std::vector<DeviceModel::Holding> Allocation(NeedId need, NodeId node) const;

  // What would make kube-scheduler give up on the pod when it tries this node, or empty.
  std::string ErrorOn(NeedId need, NodeId node) const;
  std::string DescribeMisfit(NeedId need, NodeId node) const;

  const DeviceModel::Layout& LayoutOf(NodeId node) const {
    return model_->layouts[rows_[node]->layout];
  }
  // As if a pod with each of the needs that are `left_out` were not there.
  Shares SharesInUse(NodeId node, absl::Span<const NeedId> left_out) const;

  size_t changes() const { return changes_.size(); }
  void UndoTo(size_t mark);
  void ForgetChanges() { changes_.clear(); }

 private:
  using StateId = uint32_t;
  using ClaimMask = uint64_t;  // A bit for each of a need's claims.

  // With no layout, it is that of the cluster-wide devices.
  using State = std::pair<LayoutId, DeviceModel::Holdings>;

  struct Step {
    bool fits = false;
    bool gave_up = false;
    StateId node = 0;
    StateId cluster = 0;
    absl::InlinedVector<HoldingId, 2> holdings;
    uint32_t error = 0;  // Among `errors_`, of which the first is empty.
  };

  // `slots_` has the cluster-wide state, then these for each shared claim, then each node's state.
  enum SharedField : uint8_t { kConsumers, kNode, kHolding, kSharedFields };
  static constexpr size_t kCluster = 0;
  static size_t SlotOf(uint32_t shared, SharedField field) {
    return 1 + size_t{shared} * kSharedFields + field;
  }
  size_t SlotOf(NodeId node) const { return first_node_slot_ + node; }

  void Set(size_t slot, uint32_t value);
  ClaimMask AllocatedClaims(NeedId need) const;
  bool CanUse(uint32_t shared, NodeId node) const;
  const kube::ResourceClaim* ClaimElsewhere(NeedId need, NodeId node) const;
  DeviceUsage UsageIn(const State& node, StateId cluster) const;
  const Step& StepFrom(StateId node, StateId cluster, NeedId need, ClaimMask skipped) const;
  const Step& NextStep(NeedId need, NodeId node) const;
  void Take(NeedId need, NodeId node, bool has_own_devices);
  void Drop(HoldingId holding, size_t slot);
  void ReleaseShared(uint32_t shared);

  const DeviceModel* model_;
  size_t registered_;
  size_t first_node_slot_;
  std::vector<const Snapshot::Row*> rows_;
  std::vector<uint32_t> slots_;
  std::vector<std::pair<size_t, uint32_t>> changes_;  // Slots, and what they had.

  mutable Interner<State> states_;
  mutable Interner<DeviceModel::Holding> holdings_;
  mutable Interner<std::string> errors_;
  mutable absl::flat_hash_map<std::tuple<StateId, StateId, NeedId, ClaimMask>, Step> steps_;
};

}  // namespace plimsoll::autoscaler
