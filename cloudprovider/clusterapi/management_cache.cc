#include "cloudprovider/clusterapi/management_cache.h"

#include <utility>

#include "absl/strings/str_cat.h"
#include "base/clock.h"
#include "base/lookup.h"
#include "base/text.h"
#include "cloudprovider/clusterapi/api_discovery.h"

namespace plimsoll::clusterapi {
namespace {

constexpr absl::Duration kWaitForFirstLists = absl::Minutes(1);
constexpr absl::Duration kWaitForLaterLists = absl::Seconds(3);
constexpr absl::Duration kPollInterval = absl::Milliseconds(10);

}  // namespace

// Keeps one namespace's part of a store up to date.
template <typename T>
class ManagementCache::Informer final : public kube::Watcher {
 public:
  Informer(ManagementCache& cache, ByName<T>& store, std::string scope)
      : cache_(cache), store_(store), scope_(std::move(scope)) {}

  void BeginList() override { listing_.clear(); }

  void EndList() override {
    const std::lock_guard lock(cache_.mutex_);
    std::erase_if(store_, [&](const auto& entry) {
      return scope_.empty() || entry.second.meta.namespace_name == scope_;
    });
    store_.merge(listing_);
    cache_.groups_ = nullptr;
  }

  void See(Change change, kube::Field field, const kube::Document& /*document*/) override {
    T object;
    Decode(field, object);
    const std::string key = kube::QualifiedName(object.meta);
    if (change == Change::kListed) {
      listing_[key] = std::move(object);
      return;
    }
    const std::lock_guard lock(cache_.mutex_);
    cache_.groups_ = nullptr;
    const T* known = FindOrNull(store_, key);
    if (change == Change::kDeleted) {
      store_.erase(key);
    } else if (known == nullptr || known->meta.uid != object.meta.uid ||
               known->meta.generation <= object.meta.generation) {
      store_[key] = std::move(object);  // An event from before NoteReplicas must not undo it.
    }
  }

 private:
  ManagementCache& cache_;
  ByName<T>& store_;
  const std::string scope_;
  ByName<T> listing_;
};

absl::Status ManagementCache::Watches::health() const {
  absl::Status first;
  for (const auto& watch : watches) {
    // What has failed says more than what is on its way.
    const absl::Status status = watch->health();
    if (!status.ok() && !kube::IsInProgress(status)) return status;
    first.Update(status);
  }
  return first;
}

template <typename T>
void ManagementCache::Start(const ApiKind& kind, bool may_be_unserved, bool may_be_forbidden,
                            ByName<T>& store, Watches& watches) {
  for (const std::string& scope : namespaces_) {
    const auto locate = [=](kube::Client& client) -> absl::StatusOr<std::string> {
      absl::StatusOr<std::string> path = FindCollection(client, kind, scope);
      if (may_be_unserved && absl::IsNotFound(path.status())) return "";
      return path;
    };
    watches.informers.push_back(std::make_unique<Informer<T>>(*this, store, scope));
    watches.watches.push_back(std::make_unique<kube::Watch>(
        client_,
        kube::Collection{.kind = kind.kind, .locate = locate, .optional = may_be_forbidden},
        *watches.informers.back()));
  }
}

ManagementCache::ManagementCache(kube::Client& client, const Options& options)
    : client_(client), options_(options) {
  for (const DiscoverySpec& spec : options.discovery) namespaces_.insert(spec.namespace_name);
  if (namespaces_.empty() || namespaces_.contains("")) namespaces_ = {""};
  const auto start = [&](const char* kind, bool may_be_unserved, bool may_be_forbidden,
                         auto& store) {
    Start({options.api_group, options.api_version, kind}, may_be_unserved, may_be_forbidden, store,
          watches_);
  };
  start("Machine", false, false, objects_.machines);
  start(kMachineSet, false, false, objects_.sets);
  start(kMachineDeployment, true, false, objects_.deployments);
  // Cluster Autoscaler's roles lack the second, and its older ones the first.
  start(kMachinePool, true, true, objects_.pools);
  start("Cluster", true, true, objects_.clusters);
}

ManagementCache::~ManagementCache() {
  for (const auto& watch : watches_.watches) watch->Stop();
  for (const auto& [kind, templates] : templates_) {
    for (const auto& watch : templates.watches.watches) watch->Stop();
  }
}

absl::Status ManagementCache::WaitForLists(const Watches& watches, absl::Duration until) const {
  while (kube::IsInProgress(watches.health()) && Uptime() < until) absl::SleepFor(kPollInterval);
  return watches.health();
}

absl::Status ManagementCache::Sync() {
  std::unique_lock lock(mutex_);
  const absl::Duration until = Uptime() + (has_synced_ ? kWaitForLaterLists : kWaitForFirstLists);
  lock.unlock();
  absl::Status health = WaitForLists(watches_, until);
  lock.lock();
  has_synced_ = true;
  return health;
}

std::shared_ptr<const NodeGroups> ManagementCache::Groups() {
  const std::lock_guard lock(mutex_);
  if (const absl::Time now = absl::Now(); groups_ == nullptr || now >= groups_->expiry())
    groups_ = std::make_shared<const NodeGroups>(objects_, options_, now);
  return groups_;
}

absl::StatusOr<InfrastructureTemplate> ManagementCache::TemplateOf(const Scalable& group) {
  const ApiKind& kind = group.machine.infrastructure_kind;
  if (kind.group.empty() || kind.kind.empty())
    return absl::NotFoundError("it has no infrastructureRef");
  std::unique_lock lock(mutex_);
  const auto [entry, is_new] = templates_.try_emplace(kind.group + "/" + kind.kind);
  Templates& templates = entry->second;
  if (is_new) Start(kind, false, false, templates.objects, templates.watches);
  lock.unlock();
  const absl::Status health = WaitForLists(templates.watches, Uptime() + kWaitForLaterLists);
  lock.lock();
  // A template's spec cannot change, so one that was read serves while its watch is down.
  const std::string name =
      absl::StrCat(group.meta.namespace_name, "/", group.machine.infrastructure);
  if (const InfrastructureTemplate* found = FindOrNull(templates.objects, name)) return *found;
  if (!health.ok()) return health;
  return absl::NotFoundError(absl::StrCat("there is no ", Printable(kind.kind), " ", Quote(name)));
}

void ManagementCache::NoteReplicas(const Scalable& group, int32_t replicas) {
  const std::lock_guard lock(mutex_);
  ByName<Scalable>& store = group.kind == kMachineDeployment ? objects_.deployments
                            : group.kind == kMachineSet      ? objects_.sets
                                                             : objects_.pools;
  Scalable* known = FindOrNull(store, kube::QualifiedName(group.meta));
  if (known == nullptr || known->meta.uid != group.meta.uid ||
      known->meta.generation != group.meta.generation)
    return;
  known->replicas = replicas;
  ++known->meta.generation;
  groups_ = nullptr;
}

}  // namespace plimsoll::clusterapi
