#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "plimsoll/kube/capacity_quota.h"
#include "plimsoll/kube/node.h"
#include "plimsoll/quota/totals.h"

namespace plimsoll::quota {

struct TrackerOptions {
  // Registered nodes for which this is true count toward no quota or total, and nor do those
  // labelled type=virtual-kubelet. It is never asked about a node that is upcoming or reserved.
  std::function<bool(const kube::Node&)> exclude;
  // The node label whose value is a GPU type.
  std::string gpu_label;
  Totals totals;

  // What a node's DRA devices add to limited names, which its capacity does not show. Where both
  // name a resource, the larger counts. `group_template` is null unless SetNode was given one.
  std::function<kube::ResourceList(const kube::Node& node, const kube::Node* group_template)>
      devices;
};

// Which limits a request must stay within.
enum class Bound : uint8_t {
  kSoft,  // All of them, as for a scale-up.
  kHard,  // Hard limits only, as for a replacement while old and new nodes overlap.
};

// The limit that stands in a request's way.
struct Refusal {
  std::string quota;  // Empty for one of the Totals.
  std::string resource;
  bool hard = false;
  kube::Quantity limit;
  kube::Quantity used;  // Registered, upcoming and reserved.
  kube::Quantity needed;
  // The limit is hard, and would have had room if every uncertain node were of its likely variant.
  bool worst_case = false;
  // For a limit on the price: what has no known price, such as "node a", which alone refuses it.
  std::string unpriced;
};

// One kind of node that may come.
struct Variant {
  const kube::Node* node = nullptr;
  // Keys of labels of `node` that may or may not come. It is charged with each and without.
  std::vector<std::string> unsure_labels;
  std::optional<double> price_per_hour;
};

// What else limits may ask of a request for new nodes.
struct Launch {
  kube::ScaleReason reason = kube::ScaleReason::kPendingPods;
  std::optional<double> price_per_hour;  // Of each.
};

// New nodes whose kind the cloud will choose. Under a hard limit, each is the possible variant that
// costs that limit most. Elsewhere they are the likely ones, but never cost more than that.
struct UncertainNodes {
  struct Share {
    Variant variant;
    int64_t count = 0;
  };

  std::vector<Variant> possible;  // If there is none, the likely ones are all that may come.
  std::vector<Share> likely;      // These counts add up to the number of nodes.
};

struct Headroom {
  int64_t nodes = 0;  // INT64_MAX if no limit applies.
  // What refuses the node after the last that fits. Absent if no limit applies.
  std::optional<Refusal> binding;
};

enum class RequestId : uint64_t {};

class Tracker;

// Quota held for nodes not yet asked for. Gives it back when destroyed, unless committed. Must not
// outlive its Tracker.
class [[nodiscard]] Reservation {
 public:
  Reservation(Reservation&& other) noexcept;
  Reservation& operator=(Reservation&& other) noexcept;
  ~Reservation();

  // Keeps the nodes counted as upcoming until Tracker::Release.
  RequestId Commit() &&;

 private:
  friend class Tracker;
  Reservation(Tracker& tracker, RequestId request);

  Tracker* tracker_;  // Null once committed or moved from.
  RequestId request_;
};

// Counts nodes against the quotas that select them, and admits new ones. Quotas and nodes may be
// given in any order, and removing or releasing what is unknown does nothing. Not thread-safe, even
// for const calls.
//
// A price is rounded up to a millionth. A node that has none blocks growth under each limit on the
// price that selects it.
class Tracker {
 public:
  explicit Tracker(TrackerOptions options = {});
  Tracker(const Tracker&) = delete;
  Tracker& operator=(const Tracker&) = delete;
  ~Tracker();

  // Adds a quota, or replaces the one of that name. It is enforced at once.
  void SetQuota(const kube::CapacityQuota& quota);
  void RemoveQuota(std::string_view name);

  // Adds a registered node, or replaces the one of that name. Given its group's template, it is
  // also charged for the template's labels and resources that it has not reported yet.
  void SetNode(const kube::Node& node, const kube::Node* group_template = nullptr,
               std::optional<double> price_per_hour = {});
  // Until it is set again, hard limits charge a registered node for the worst that it may turn out
  // to be, if it gains the labels, resources and price of one of these.
  void SetPossibleVariants(const kube::Node& node, const std::vector<const kube::Node*>& variants,
                           const std::vector<std::optional<double>>& prices_per_hour = {});
  void RemoveNode(std::string_view name);

  // Sets how many nodes like `node` a group has asked for that are not registered. No limit
  // refuses them, since they are coming anyway.
  void SetUpcoming(std::string_view group, const kube::Node& node, int64_t count,
                   std::optional<double> price_per_hour = {});
  void SetUncertainUpcoming(std::string_view group, const UncertainNodes& nodes);

  // Returns how many more nodes like `node` fit, and the limit that binds.
  Headroom HeadroomFor(const kube::Node& node, Bound bound = Bound::kSoft,
                       const Launch& launch = {}) const;

  // Holds quota for all `count` nodes, or for none and says why. A count below 1 holds nothing.
  std::variant<Reservation, Refusal> Reserve(const kube::Node& node, int64_t count,
                                             Bound bound = Bound::kSoft, const Launch& launch = {});
  std::variant<Reservation, Refusal> ReserveUncertain(
      const UncertainNodes& nodes, Bound bound = Bound::kSoft,
      kube::ScaleReason reason = kube::ScaleReason::kPendingPods);

  // Stops counting a committed request: it failed, or its nodes are now counted another way.
  void Release(RequestId request);

  // The quota's usage and conditions, or nothing if there is no such quota. Conditions have no
  // transition times, since the tracker has no clock.
  std::optional<kube::CapacityQuota::Status> StatusOf(std::string_view quota) const;

  // Limited names that none of the tracker's nodes or of `templates` has: likely misspellings.
  struct UnknownResource {
    std::string quota;
    std::string resource;
  };
  std::vector<UnknownResource> UnknownResources(const std::vector<kube::Node>& templates) const;

 private:
  friend class Accounts;
  friend class Reservation;
  class Impl;

  void Commit(RequestId request);

  std::unique_ptr<Impl> impl_;
};

}  // namespace plimsoll::quota
