// What a provider says, checked but not yet set against the cluster, so that it can be cached.
// Every failure names the provider and the call.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "plimsoll/cloudprovider/cloud_provider.h"
#include "plimsoll/kube/node.h"

namespace plimsoll::autoscaler {

struct GroupReading {
  cloudprovider::Group group;
  int32_t target = 0;
  std::vector<cloudprovider::Instance> instances;
  std::optional<kube::Node> node_template;  // As given, however thin.
  std::optional<cloudprovider::GroupOptions> options;
  std::optional<double> price_per_hour;
  bool has_instances = false;  // If not, `instances` is empty for want of an answer.
};

// What NodeGroupForNode said of some nodes.
struct Claims {
  std::map<std::string, std::string> group_by_node;  // Unclaimed nodes are left out.
  // The provider also claimed a node that does not exist, so its word alone proves nothing.
  bool indiscriminate = false;
};

absl::StatusOr<int32_t> ReadTarget(cloudprovider::CloudProvider& provider,
                                   const std::string& group);

// Makes read-only calls, one at a time. An optional call that the provider refuses counts as not
// offered; one that it does not answer is a failure. Not thread-safe: use one for each thread.
class ProviderReader {
 public:
  // Prices are asked for the hour from `now`.
  ProviderReader(cloudprovider::CloudProvider& provider,
                 const cloudprovider::GroupOptions& defaults, absl::Time now);

  // Sorted by ID, each once. Refresh the provider first.
  absl::StatusOr<std::vector<cloudprovider::Group>> ListGroups();
  absl::StatusOr<std::optional<kube::Node>> ReadTemplate(const std::string& group);
  // What the provider leaves out or gets wrong is as in the defaults.
  absl::StatusOr<std::optional<cloudprovider::GroupOptions>> ReadOptions(const std::string& group);
  // A price is never worth failing for.
  std::optional<double> ReadPricePerHour(const kube::Node& node);
  absl::StatusOr<std::string> ReadGpuLabel();
  absl::StatusOr<Claims> ReadClaims(const std::vector<const kube::Node*>& nodes);

  // Refusals that did not merely say "not implemented", and answers that were set aside.
  const std::vector<std::string>& warnings() const { return warnings_; }

 private:
  template <typename T>
  absl::StatusOr<std::optional<T>> IfOffered(absl::StatusOr<T> answer);
  bool IsRefusal(const absl::Status& error);
  void SetAside(const absl::Status& error);

  cloudprovider::CloudProvider& provider_;
  cloudprovider::GroupOptions defaults_;
  absl::Time now_;
  std::vector<std::string> warnings_;
};

}  // namespace plimsoll::autoscaler
