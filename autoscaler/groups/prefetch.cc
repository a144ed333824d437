#include "autoscaler/groups/prefetch.h"

#include <utility>
#include <vector>

namespace plimsoll::autoscaler {
namespace {

// Walks many maps in step, so that each entry has come by the time that it leads to the next.
template <typename Map>
class MapWalk {
 public:
  void Add(const Map& map) {
    if (map.empty()) return;
    __builtin_prefetch(&*map.begin());
    left_.emplace_back(map.begin(), map.end());
  }

  void Run() {
    while (!left_.empty()) {
      size_t kept = 0;
      for (auto [next, end] : left_) {
        __builtin_prefetch(next->first.data());
        __builtin_prefetch(&next->second);
        if (++next == end) continue;
        __builtin_prefetch(&*next);
        left_[kept++] = {next, end};
      }
      left_.resize(kept);
    }
  }

 private:
  std::vector<std::pair<typename Map::const_iterator, typename Map::const_iterator>> left_;
};

}  // namespace

void Prefetch(absl::Span<const kube::CapacityQuota> quotas) {
  MapWalk<kube::ResourceList> limits;
  for (const kube::CapacityQuota& quota : quotas) {
    __builtin_prefetch(quota.meta.name.data());
    __builtin_prefetch(quota.api_version.data());
    for (const kube::Requirement& term : quota.selector.requirements) __builtin_prefetch(&term);
    limits.Add(quota.soft);
    limits.Add(quota.hard);
  }
  for (const kube::CapacityQuota& quota : quotas) {
    for (const kube::Requirement& term : quota.selector.requirements) {
      __builtin_prefetch(term.key.data());
      for (const std::string& value : term.values) __builtin_prefetch(&value);
    }
  }
  limits.Run();
}

void Prefetch(absl::Span<const kube::Node* const> nodes) {
  MapWalk<kube::Labels> labels;
  MapWalk<kube::ResourceList> capacities;
  for (const kube::Node* node : nodes) {
    labels.Add(node->meta.labels);
    capacities.Add(node->capacity);
  }
  labels.Run();
  capacities.Run();
}

}  // namespace plimsoll::autoscaler
