#include "kube/client/cluster_cache.h"

#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "base/clock.h"
#include "kube/client/quota_crd.h"
#include "kube/client/quota_informer.h"
#include "kube/manifest/kinds.h"
#include "kube/well_known.h"

namespace plimsoll::kube {
namespace {

constexpr absl::Duration kDiscoveryTimeout = absl::Seconds(5);

// What could be read of a malformed object is kept, made safe so that it stops only itself.
template <typename T>
void MakeSafe(T& /*object*/) {}

void MakeSafe(Pod& pod) {
  pod.spec.has_scheduling_gates = true;
  pod.meta.annotations[kSafeToEvictAnnotation] = "false";
}

void MakeSafe(Node& node) { node.meta.annotations[kScaleDownDisabledAnnotation] = "true"; }

void MakeSafe(CapacityBuffer& buffer) { buffer.strategy.clear(); }
void MakeSafe(ProvisioningRequest& request) { request.pod_sets.clear(); }
void MakeSafe(PodDisruptionBudget& pdb) { pdb.disruptions_allowed = 0; }

// Several API groups have a PodGroup.
std::string KeyOf(const Collection& collection) {
  return collection.kind == "PodGroup" ? collection.path : collection.kind;
}

// What differs for an object that came from the API server.
template <typename T>
void AdjustLive(Field /*field*/, T& /*object*/) {}

void AdjustLive(Field field, Pod& pod) { MarkListedOwner(field, pod); }

// A cluster keeps many old ReplicaSets, whose templates make no pod.
void AdjustLive(Field /*field*/, Workload& workload) {
  if (workload.kind != "DaemonSet" && workload.replicas == 0) workload.pod_template = {};
}

// Until the disruption controller has written a status, the API server allows no eviction.
void AdjustLive(Field /*field*/, PodDisruptionBudget& pdb) {
  pdb.disruptions_allowed = pdb.disruptions_allowed.value_or(0);
}

}  // namespace

class ClusterCache::Impl {
 public:
  Impl(Client& client, const Interest& interest, Objects& objects, Listeners listeners)
      : malformed_(std::move(listeners.malformed)),
        unwatched_(std::move(listeners.unwatched)),
        objects_(objects),
        keeps_templates_(interest.buffers) {
    std::vector<Collection> collections = CollectionsOf(interest);
    ForEachKind([&]<typename T, typename Owner>(const Kind& kind, std::vector<T> Owner::*list,
                                                auto decode) {
      if constexpr (std::is_same_v<T, CapacityQuota>) {
        AddQuotas(client, objects.*list, listeners.quotas, listeners.quota_warning);
      } else if constexpr (std::is_same_v<Owner, Objects>) {
        for (const Collection& collection : collections) {
          if (collection.kind == kind.name)
            Add(KeyOf(collection), objects.*list, decode, listeners);
        }
      }
    });
    for (Collection& collection : collections) {
      auto watch = std::make_unique<Watch>(client, collection, *informers_.at(KeyOf(collection)));
      watches_.emplace_back(std::move(collection), std::move(watch));
    }
  }

  ~Impl() {
    for (const auto& [collection, watch] : watches_) watch->Stop();
  }

  absl::Status Sync() {
    // Asked first, so that a watch that is healthy has nothing older still to deliver.
    absl::Status health;
    bool quotas_are_fresh = false;
    std::optional<DisruptionPolicy> pause;
    for (const auto& [collection, watch] : watches_) {
      const absl::Status own = HealthOf(collection, *watch);
      if (collection.kind == "CapacityQuota") quotas_are_fresh = own.ok();
      if (auto unreadable = PauseIfUnreadable(collection, own)) {
        pause = std::move(unreadable);
      } else {
        health.Update(own);
      }
    }
    for (const auto& [kind, informer] : informers_) revision_ += informer->Deliver() ? 1 : 0;
    if (quotas_->Review(quotas_are_fresh, Uptime())) {
      ++revision_;
      ++changes_.major;
    }
    for (const auto& [collection, watch] : watches_) {
      if (watch->is_forbidden()) health.Update(CheckDevicesAreCounted(collection, objects_.quotas));
    }
    Store<DisruptionPolicy>& policies = StoreFor(objects_.disruption_policies);
    if (pause) policies.Put(kUnreadablePolicies, *pause);
    if (!pause) policies.Erase(kUnreadablePolicies);
    revision_ +=
        std::exchange(policies_unreadable_, pause.has_value()) != pause.has_value() ? 1 : 0;
    return health;
  }

  uint64_t revision() const { return revision_; }
  const StoreChanges& changes() const { return changes_; }
  bool AnyQuotaServed() const { return quotas_->AnyServed(); }

 private:
  // A watch that is refused lists again within seconds. For a collection that could be done without
  // altogether, that is fresh enough.
  absl::Status HealthOf(const Collection& collection, const Watch& watch) {
    const absl::Status health = watch.health();
    if (!collection.optional || !absl::IsPermissionDenied(health))
      return Advise(collection, health);
    if (unwatched_kinds_.insert(collection.kind).second) {
      const std::string resource = collection.path.substr(collection.path.rfind('/') + 1);
      unwatched_(absl::PermissionDeniedError(
          absl::StrCat(health.message(), ". Grant watch on ", resource,
                       "; until then they are listed every few seconds")));
    }
    return absl::OkStatus();
  }

  template <typename T>
  Store<T>& StoreFor(std::vector<T>& objects) {
    std::shared_ptr<void>& store = stores_[&objects];
    if (!store) store = std::make_shared<Store<T>>(objects, &changes_);
    return *static_cast<Store<T>*>(store.get());
  }

  template <typename Decode>
  auto Safely(Decode decode) {
    return [this, decode](Field field, const Document& document) mutable {
      auto object = decode(field);
      // A buffer may be modelled on a workload that is scaled to zero.
      if (!std::is_same_v<decltype(object), Workload> || !keeps_templates_)
        AdjustLive(field, object);
      if (!document.status().ok()) {
        malformed_(document.status());
        MakeSafe(object);
      }
      return object;
    };
  }

  template <typename T, typename Decode>
  void Add(const std::string& kind, std::vector<T>& objects, Decode decode,
           const Listeners& listeners) {
    Listener<T> listener;
    if constexpr (std::is_same_v<T, Node>) listener = listeners.nodes;
    if constexpr (std::is_same_v<T, Pod>) listener = listeners.pods;

    informers_[kind] =
        std::make_unique<Informer<T>>(kind, StoreFor(objects), Safely(decode), std::move(listener));
  }

  void AddQuotas(Client& client, std::vector<CapacityQuota>& quotas,
                 Listener<CapacityQuota> listener,
                 const std::function<void(const absl::Status&)>& warning) {
    const auto warn = [warning](const std::string& text) {
      warning(absl::FailedPreconditionError(text));
    };
    const auto decode = [whole = LiveQuotaDecoder(client, warn)](Field field) mutable {
      CapacityQuota quota = whole(field);
      quota.meta.annotations.clear();  // They can be most of a quota's size.
      return quota;
    };
    const auto can_create = [&client]() -> absl::StatusOr<bool> {
      const absl::StatusOr<QuotaEndpoint> found = DiscoverQuotas(client, kDiscoveryTimeout);
      if (!found.ok()) return found.status();
      return found->can_create;
    };
    auto informer =
        std::make_unique<QuotaInformer>(StoreFor(quotas), Safely(decode), std::move(listener),
                                        QuotaInformer::Hooks{can_create, warn});
    quotas_ = informer.get();
    informers_["CapacityQuota"] = std::move(informer);
  }

  const std::function<void(const absl::Status&)> malformed_;
  const std::function<void(const absl::Status&)> unwatched_;
  Objects& objects_;
  const bool keeps_templates_;
  std::set<std::string> unwatched_kinds_;
  StoreChanges changes_;
  std::map<const void*, std::shared_ptr<void>> stores_;  // A Store<T>, by its list.
  std::map<std::string, std::unique_ptr<AnyInformer>> informers_;
  QuotaInformer* quotas_ = nullptr;  // One of `informers_`.
  std::vector<std::pair<Collection, std::unique_ptr<Watch>>> watches_;
  bool policies_unreadable_ = false;
  uint64_t revision_ = 0;
};

ClusterCache::ClusterCache(Client& client, const Interest& interest, Objects& objects,
                           Listeners listeners)
    : impl_(std::make_unique<Impl>(client, interest, objects, std::move(listeners))) {}
ClusterCache::~ClusterCache() = default;
absl::Status ClusterCache::Sync() { return impl_->Sync(); }
uint64_t ClusterCache::revision() const { return impl_->revision(); }
const StoreChanges& ClusterCache::changes() const { return impl_->changes(); }
bool ClusterCache::AnyQuotaServed() const { return impl_->AnyQuotaServed(); }

}  // namespace plimsoll::kube
