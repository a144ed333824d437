// What the loop has begun and not finished. A stored format: docs/control-loop.md describes it.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "autoscaler/groups/backoff.h"
#include "plimsoll/autoscaler/in_flight.h"
#include "plimsoll/autoscaler/plan.h"
#include "plimsoll/kube/selector.h"

namespace plimsoll::autoscaler {

struct Ledger {
  static constexpr int kVersion = 4;

  // A call that changes a group's size, recorded before it is made.
  struct Request {
    enum class Call : uint8_t { kIncrease, kDelete, kDecrease };
    enum class Answer : uint8_t { kNotYet, kOk, kError };

    std::string group;
    Call call = Call::kIncrease;
    int32_t prior_target = 0;
    int32_t delta = 0;  // Negative unless it is an increase.
    absl::Time sent;
    absl::Time expires;
    Answer answer = Answer::kNotYet;
    // What each new node is charged as, should the group not be there to ask.
    kube::Labels labels;
    kube::ResourceList capacity;
    // For a delete: each node's name, or instance's ID, and the ID that the group lists it by, if
    // any.
    std::map<std::string, std::string> instances;
    // All that the group was charged before an increase. Version 1 did not record it.
    std::optional<int32_t> prior_size;
    int32_t prior_upcoming = 0;  // How many of those had no Node, and might get one first.
    // The cluster's newest Node then, by the API server's clock. A member that is newer has come
    // since.
    std::optional<absl::Time> newest_node;
    int32_t shown = 0;      // The most of an increase that any reading has shown.
    absl::Time progressed;  // When it was sent or answered, or the cloud last showed more of it.

    bool operator==(const Request&) const = default;
  };

  // A node on its way out, recorded before it is tainted and until it is gone or untainted.
  struct Removal {
    enum class Phase : uint8_t { kTainting, kEvicting, kDeleting, kDeleted, kUndoing };

    std::string node;
    std::string group;
    Phase phase = Phase::kTainting;
    absl::Time since;       // When it last made progress.
    bool cordoned = false;  // By Plimsoll, which alone it may undo.
    bool drains = false;    // It had pods to evict.
    bool forced = false;    // Its pods go whether or not they have another place.
    int64_t replacement = 0;
    bool cleanup = false;  // It is the new node of a replacement that was undone.
    kube::ScaleReason reason = kube::ScaleReason::kUnderutilized;
    bool evicted = false;  // A pod has been, so a policy no longer undoes it.

    bool IsPastRecall() const { return phase == Phase::kDeleting || phase == Phase::kDeleted; }
    bool operator==(const Removal&) const = default;
  };

  struct ReplacementRecord {
    enum class Phase : uint8_t { kLaunching, kBooting, kDraining, kFailed };
    struct Addition {
      std::string group;
      int32_t delta = 0;
      bool requested = false;
      std::vector<std::string> nodes;  // Those that have come.
      // The group's newest Node when these were asked for, by the API server's clock.
      std::optional<absl::Time> newest_node;

      bool operator==(const Addition&) const = default;
    };

    int64_t id = 0;  // Positive.
    Replacement::Order order = Replacement::Order::kLaunchFirst;
    kube::ScaleReason reason = kube::ScaleReason::kUnderutilized;
    Phase phase = Phase::kLaunching;
    absl::Time since;  // When the phase began. Booting is part of launching in this.
    std::vector<std::string> remove;
    std::vector<Addition> add;
    std::vector<std::string> policies;  // Those that selected its old nodes.

    bool IsRoll() const { return kube::IsRoll(reason); }

    bool operator==(const ReplacementRecord&) const = default;
  };

  struct PodCounts {
    int32_t bound = 0;
    int32_t ready = 0;
    int32_t pending = 0;

    bool operator==(const PodCounts&) const = default;
  };

  // A workload whose evicted pods have yet to run again, with its counts from before.
  struct Displaced : PodCounts {
    std::string group;
    bool roll = false;
    std::vector<std::string> nodes;  // Those that it was evicted from, while their steps last.

    bool operator==(const Displaced&) const = default;
  };

  // How far a roll has come.
  struct Roll {
    int32_t done = 0;
    bool finished = false;  // So the next node that is due starts the count again.

    bool operator==(const Roll&) const = default;
  };

  // An atomic ProvisioningRequest that nodes were asked for, until it has them or they have gone.
  struct Provisioning {
    std::string request;  // NAMESPACE/NAME.
    std::string uid;
    std::vector<std::string> groups;
    // The cluster's newest Node before that, by the API server's clock.
    std::optional<absl::Time> newest_node;
    absl::Time since;     // When it began, or else failed.
    std::string failure;  // Why it gives its nodes back, once it does.

    bool operator==(const Provisioning&) const = default;
  };

  // When a process last wrote the ledger, so that the next can tell how long ago that was.
  struct Written {
    absl::Time time;
    std::string boot_id;  // Processes that have the same one share the clock below.
    int64_t uptime_ms = 0;

    bool operator==(const Written&) const = default;
  };

  Removal* RemovalOf(const std::string& node);

  bool operator==(const Ledger&) const = default;

  int64_t serial = 0;  // Rises with each write, so that no two writes have the same text.
  std::vector<Request> requests;
  std::vector<Removal> removals;
  std::vector<ReplacementRecord> replacements;
  // By group: the selector of a roll that even its new nodes matched.
  std::map<std::string, std::string> stopped_rolls;
  // Set by the first write. A ledger that was lost and begun again has another.
  std::string id;
  Written written;
  std::string memory;                                                   // From EncodeMemory.
  std::map<std::string, Displaced> displaced;                           // By workload.
  std::map<std::string, std::map<std::string, BackoffPause>> backoffs;  // By kind, then by key.
  // The new nodes of replacements that have ended, while another could take them for its own.
  std::vector<std::string> used_nodes;
  std::vector<InFlight::Begun> begun;  // Oldest first.
  std::map<std::string, Roll> rolls;   // By policy, or under "" for --roll-nodes.
  std::vector<Provisioning> provisioning;
};

std::string FormatLedger(const Ledger& ledger);

// Empty text is an empty ledger. Fails on text that is damaged or from a newer version.
absl::StatusOr<Ledger> ParseLedger(const std::string& text);

}  // namespace plimsoll::autoscaler
