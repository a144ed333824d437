#include "kube/client/read_cluster.h"

#include <set>
#include <utility>

#include "kube/client/quota_crd.h"
#include "kube/manifest/add_object.h"
#include "kube/manifest/object_set.h"

namespace plimsoll::kube {
namespace {

class Collector final : public Watcher {
 public:
  Collector(Client& client, std::string kind)
      : kind_(std::move(kind)), decode_quota_(client, [this](const std::string& warning) {
          found_.manifests.warnings.push_back(warning);
        }) {}

  void BeginList() override { found_ = {}; }
  void EndList() override {}
  void See(Change /*change*/, Field object, const Document& document) override {
    std::vector<Pod>& pods = found_.manifests.objects.pods;
    const size_t before = pods.size();
    if (kind_ == "CapacityQuota") {
      found_.manifests.objects.quotas.push_back(decode_quota_(object));
    } else {
      AddObject(object, {.kind = kind_}, found_);
    }
    if (pods.size() > before) MarkListedOwner(object, pods.back());
    if (!document.status().ok())
      found_.manifests.warnings.emplace_back(document.status().message());
  }

  ObjectSet Found() && { return std::move(found_); }

 private:
  std::string kind_;
  ObjectSet found_;
  LiveQuotaDecoder decode_quota_;
};

}  // namespace

absl::StatusOr<Manifests> ReadCluster(Client& client, const Interest& interest,
                                      const std::vector<std::string>& paths, int threads,
                                      const std::string& scope) {
  std::vector<Collection> collections = CollectionsOf(interest, /*for_what_ifs=*/!paths.empty());
  if (!scope.empty() && scope != interest.config_namespace)
    collections.push_back(PriorityExpanderConfig(scope));
  ObjectSet live;
  for (const Collection& collection : collections) {
    Collector collector(client, collection.kind);
    const absl::Status listed = Advise(collection, List(client, collection, collector));
    if (std::optional<DisruptionPolicy> pause = PauseIfUnreadable(collection, listed)) {
      live.manifests.warnings.push_back("no node is removed or replaced: " + pause->problem);
      live.manifests.objects.disruption_policies.push_back(*std::move(pause));
      continue;
    }
    if (!listed.ok()) return absl::UnavailableError(listed.message());
    Append(std::move(collector).Found(), live);
  }
  for (ObjectSet::WorkloadSource& source : live.workload_sources) source.live = true;
  std::set<std::string> untried;
  for (const Pod& pod : live.manifests.objects.pods) {
    if (IsPending(pod) && !pod.marked_unschedulable) untried.insert(pod.meta.uid);
  }

  absl::StatusOr<Manifests> all =
      LoadOver(std::move(live), paths, threads, nullptr, scope.empty() ? "default" : scope);
  if (all.ok())
    std::erase_if(all->objects.pods,
                  [&](const Pod& pod) { return untried.contains(pod.meta.uid); });
  return all;
}

}  // namespace plimsoll::kube
