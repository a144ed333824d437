#pragma once

#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "absl/types/span.h"
#include "autoscaler/scheduling/device_draft.h"
#include "autoscaler/scheduling/domain_counts.h"
#include "autoscaler/scheduling/ids.h"
#include "autoscaler/scheduling/room_table.h"
#include "autoscaler/scheduling/snapshot.h"

namespace plimsoll::autoscaler {

// A snapshot with changes laid over it: nodes added and removed, and pods placed. It checks
// nothing; the filters say whether a change is allowed. A copy is independent, for another thread.
class Draft {
 public:
  using TallyId = uint32_t;

  // `snapshot` must outlive it.
  explicit Draft(const Snapshot& snapshot, int threads = 1);

  const Snapshot& snapshot() const { return *snapshot_; }

  // Adds a node with its DaemonSet pods. Ids rise by one.
  NodeId AddNode(TemplateId kind);
  // Takes a node away with the pods that it started with. Pods placed on it must be unplaced first.
  void RemoveNode(NodeId node);
  // Makes a template's zone count for spread before any node of it is added (+1), or stops (-1).
  void Foresee(TemplateId kind, int32_t delta);

  void Place(PodId pod, NodeId node);
  void Unplace(PodId pod);
  // Takes the room of `count` pods without naming them, for a trial.
  void Occupy(ShapeId shape, NodeId node, int32_t count);
  // Takes placed pods out of the spread and affinity counts, and asks `allowed` about each in turn,
  // with only those counted that it has allowed so far. Returns the others, and changes nothing.
  std::vector<PodId> Recount(absl::Span<const PodId> pods, absl::FunctionRef<bool(PodId)> allowed);

  // For a draft with no changes, whose snapshot has gained or lost pods. Its tallies go.
  void Renew() {
    place_of_.resize(snapshot_->shape_of.size());
    tallies_.clear();
  }

  // Makes a node take no more pods while it still counts for spread (+1), or undoes that (-1).
  void Cordon(NodeId node, int32_t delta);

  // Numbers that others keep here, such as quota usage, so that one Fork undoes everything.
  TallyId NewTally(int64_t value);
  void Adjust(TallyId tally, int64_t delta);
  int64_t Tally(TallyId tally) const { return tallies_[tally]; }

  NodeId node_count() const { return static_cast<NodeId>(class_of_.size()); }
  NodeId registered_count() const { return static_cast<NodeId>(snapshot_->nodes.size()); }
  bool IsRemoved(NodeId node) const { return removed_[node] != 0; }
  TemplateId TemplateOf(NodeId node) const { return added_[node - registered_count()]; }
  const Snapshot::Row& RowOf(NodeId node) const {
    return node < registered_count() ? snapshot_->nodes[node]
                                     : snapshot_->templates[TemplateOf(node)].row;
  }
  ClassId ClassOf(NodeId node) const { return class_of_[node]; }
  const std::vector<int64_t>& Free(ColumnId column) const { return free_[column]; }
  const RoomTable& room() const { return room_; }
  const DeviceDraft* devices() const { return devices_ ? &*devices_ : nullptr; }
  const std::vector<DomainId>& Domains(KeyId key) const { return domains_[key]; }
  DomainId DomainOf(KeyId key, NodeId node) const { return domains_[key][node]; }
  const DomainCounts& Counts(CounterId counter) const { return counts_[counter]; }
  int32_t DomainsIn(ScopeId scope) const;
  // How many pods hold a token on a node, or anywhere if `node` is kNone.
  int32_t Holders(TokenId token, NodeId node) const;

  NodeId PlaceOf(PodId pod) const { return place_of_[pod].node; }   // kNone unless placed here.
  uint32_t TurnOf(PodId pod) const { return place_of_[pod].turn; }  // Higher if placed later.
  const std::vector<PodId>& Arrivals(NodeId node) const { return arrivals_[node]; }
  std::vector<PodId> PlacedInOrder() const;

 private:
  friend class Fork;

  struct Spot {
    NodeId node = kNone;
    uint32_t turn = 0;  // Its position in `turns_`, from 1.
  };
  struct Change {
    enum class Kind : uint8_t {
      kAddNode,
      kRemoveNode,
      kForesee,
      kPlace,
      kUnplace,
      kOccupy,
      kCordon,
      kAdjust
    };

    Kind kind;
    uint32_t subject;
    NodeId node;
    int64_t amount;
  };

  void AppendRow(const Snapshot::Row& row);
  void DropLastRow();
  void CountResidents(int threads);
  void CountCordon(NodeId node, int32_t delta);
  void CountNode(NodeId node, int32_t delta);
  void CountDomains(NodeId node, int32_t delta);
  void CountZones(TemplateId kind, int32_t delta);
  void CountPods(const Shape& shape, NodeId node, int32_t delta);
  void TakeRoom(const Shape& shape, NodeId node, int32_t delta);
  void ShowRoom(NodeId node);
  void CountIn(CounterId counter, NodeId node, int32_t delta);
  void CountTokens(const Shape& shape, NodeId node, int32_t delta);
  void CountVolume(SharedVolume volume, NodeId node, int32_t delta);
  int32_t Hold(TokenId token, NodeId node, int32_t delta);
  void CountDevices(const Shape& shape, NodeId node, int32_t delta, bool planned);
  void Arrive(PodId pod, Spot spot);
  void Leave(PodId pod);
  void Record(const Change& change) {
    if (forks_ > 0) changes_.push_back(change);
  }
  void UndoTo(size_t mark);

  const Snapshot* snapshot_;

  // By node.
  std::vector<ClassId> class_of_;
  std::vector<uint8_t> removed_;
  std::vector<std::vector<int64_t>> free_;      // A column for each resource.
  std::vector<std::vector<DomainId>> domains_;  // A column for each topology key.
  std::vector<std::vector<PodId>> arrivals_;    // In order of turn.
  std::vector<TemplateId> added_;
  RoomTable room_;
  std::optional<DeviceDraft> devices_;  // It undoes its own changes.

  std::vector<DomainCounts> counts_;
  std::vector<DomainCounts> scope_nodes_;
  absl::flat_hash_map<std::pair<TokenId, NodeId>, int32_t> holders_;
  std::vector<Spot> place_of_;
  std::vector<PodId> turns_;  // The pod of each Place that has not been undone.
  std::vector<int64_t> tallies_;

  std::vector<Change> changes_;
  int forks_ = 0;
};

// A what-if. Undoes every change to the draft made during its life, unless committed. Forks nest.
class Fork {
 public:
  explicit Fork(Draft& draft)
      : draft_(draft),
        mark_(draft.changes_.size()),
        device_mark_(draft.devices_ ? draft.devices_->changes() : 0) {
    ++draft_.forks_;
  }
  Fork(const Fork&) = delete;
  Fork& operator=(const Fork&) = delete;
  ~Fork() {
    if (!committed_ && draft_.devices_) draft_.devices_->UndoTo(device_mark_);
    if (!committed_) draft_.UndoTo(mark_);
    if (--draft_.forks_ > 0) return;
    draft_.changes_.clear();
    if (draft_.devices_) draft_.devices_->ForgetChanges();
  }

  void Commit() { committed_ = true; }

 private:
  Draft& draft_;
  size_t mark_;
  size_t device_mark_;
  bool committed_ = false;
};

}  // namespace plimsoll::autoscaler
