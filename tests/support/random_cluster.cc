#include "tests/support/random_cluster.h"

#include <optional>
#include <string>
#include <utility>

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "kube/well_known.h"
#include "tests/support/reference_scheduler.h"

namespace plimsoll::testing {
namespace {

using kube::Quantity;
using Effect = kube::Taint::Effect;
using Operator = kube::Requirement::Operator;

constexpr char kGpu[] = "nvidia.com/gpu";
constexpr char kDriver[] = "disk.example.com";
constexpr char kFeature[] = "RestartAllContainersOnContainerExits";

kube::Selector Is(const std::string& key, const std::string& value) {
  return {{{key, Operator::kIn, {value}}}};
}

Quantity Mebibytes(int64_t count) {
  return Quantity::FromValue(count << 20, Quantity::Format::kBinary);
}

class Generator {
 public:
  Generator(uint64_t seed, const ClusterKnobs& knobs) : dice_(seed), knobs_(knobs) {}

  autoscaler::ClusterState Make() && {
    objects_.namespaces = {Namespace("shop", "red"), Namespace("lab", "blue")};
    objects_.storage_classes = {{{.name = "anywhere"}, kDriver, true},
                                {{.name = "zonal"}, kDriver, true, InZone()}};
    for (int i = dice_.Between(1, knobs_.groups); i > 0; --i) AddGroup(absl::StrCat("g", i));
    for (int i = UpTo(knobs_.unmanaged_nodes); i > 0; --i)
      AddNode(Model(), absl::StrCat("own-", i));
    for (int i = UpTo(knobs_.daemon_sets); i > 0; --i) AddDaemonSet(absl::StrCat("agent", i));
    apps_ = dice_.Between(1, knobs_.workloads);
    for (int i = 1; i <= apps_; ++i) AddWorkload(absl::StrCat("app", i));
    for (int i = UpTo(knobs_.quotas); i > 0; --i) AddQuota(absl::StrCat("q", i));
    AddTroubles();
    if (knobs_.fine_points > 0) AddFinePoints();
    for (int i = 1; i <= apps_ && knobs_.resized > 0; ++i) MayResize(absl::StrCat("app", i));
    if (knobs_.devices > 0) AddDevices();
    return std::move(state_);
  }

 private:
  int UpTo(int most) { return dice_.Between(0, most); }
  bool Odd() { return dice_.Percent(knobs_.oddities); }
  std::string Zone() { return dice_.OneOf<std::string>({"a", "b", "c"}); }
  std::string Team() { return dice_.OneOf<std::string>({"red", "blue"}); }
  std::string AnyGroup() { return dice_.OneOf(state_.groups).name; }
  std::string TopologyKey() { return dice_.Percent(50) ? kube::kZoneLabel : kube::kHostnameLabel; }
  kube::NodeSelector InZone() { return {{.labels = Is(kube::kZoneLabel, Zone())}}; }
  static kube::Namespace Namespace(const std::string& name, const std::string& team) {
    return {{.name = name, .labels = {{"kubernetes.io/metadata.name", name}, {"team", team}}}};
  }

  kube::Node Model() {
    kube::Node node;
    const int64_t cpu = dice_.OneOf<int>({2, 4, 4, 8});
    node.capacity = {{"cpu", Quantity::FromValue(cpu)},
                     {"memory", Mebibytes(cpu * dice_.OneOf<int>({2048, 4096, 4096}))},
                     {"pods", Quantity::FromValue(Odd() ? 4 : 30)}};
    if (Odd()) node.capacity[kGpu] = Quantity::FromValue(2);
    node.allocatable = node.capacity;
    node.allocatable["cpu"] = Quantity::FromMilli(cpu * 1000 - 100);
    node.meta.labels["cores"] = absl::StrCat(cpu);
    if (!Odd()) node.meta.labels[kube::kZoneLabel] = Zone();
    if (dice_.Percent(knobs_.taints)) {
      node.taints.push_back({"team", Team(),
                             dice_.OneOf<Effect>({Effect::kNoSchedule, Effect::kNoExecute,
                                                  Effect::kPreferNoSchedule})});
    }
    return node;
  }

  void AddNode(kube::Node node, const std::string& name) {
    node.meta.name = node.meta.labels[kube::kHostnameLabel] = name;
    node.unschedulable = dice_.Percent(knobs_.cordons);
    if (dice_.Percent(2 * knobs_.volumes)) {
      objects_.csi_nodes.push_back({{.name = name}, {{kDriver, dice_.Between(1, 3)}}});
    }
    objects_.nodes.push_back(std::move(node));
  }

  void AddGroup(const std::string& name) {
    // A twin in another zone gives balancing something to do.
    const bool twin = !state_.groups.empty() && dice_.Percent(35);
    kube::Node model = twin ? *state_.groups.back().node_template : Model();
    if (twin) model.meta.labels[kube::kZoneLabel] = Zone();
    model.meta.labels[kube::kNodeGroupLabel] = name;
    model.meta.name = model.meta.labels[kube::kHostnameLabel] = name + "-template";
    autoscaler::NodeGroup group = {.name = name, .node_template = model};
    for (int i = UpTo(knobs_.members); i > 0; --i) {
      AddNode(model, group.members.emplace_back(absl::StrCat(name, "-", i)));
    }
    group.upcoming = dice_.Percent(30) ? UpTo(knobs_.upcoming) : 0;
    const int size = static_cast<int>(group.members.size()) + group.upcoming;
    group.max_size = size + UpTo(knobs_.headroom);
    group.min_size = dice_.Percent(30) ? UpTo(group.max_size) : 0;
    group.price_per_hour =
        static_cast<double>(model.capacity["cpu"].Value() * dice_.Between(3, 6)) / 100;
    state_.groups.push_back(std::move(group));
  }

  void AddDaemonSet(const std::string& name) {
    kube::Pod pod = {{.name = name, .namespace_name = "shop", .labels = {{"app", name}}}};
    pod.meta.controller = {"DaemonSet", name};
    pod.spec.containers = {{.requests = {{"cpu", Quantity::FromMilli(100)}}}};
    pod.spec.tolerations = {{kube::kUnschedulableTaint, kube::Toleration::Operator::kExists}};
    if (dice_.Percent(60)) pod.spec.tolerations[0].key.clear();
    if (dice_.Percent(knobs_.selectors)) pod.spec.node_selector[kube::kZoneLabel] = Zone();
    if (dice_.Percent(knobs_.ports)) pod.spec.host_ports = {Port()};
    objects_.workloads.push_back({.meta = {.name = name, .namespace_name = "shop"},
                                  .kind = "DaemonSet",
                                  .selector = Is("app", name),
                                  .pod_template = pod});
    const ReferenceScheduler scheduler(objects_);
    std::vector<kube::Pod> pods;
    for (const kube::Node& node : objects_.nodes) {
      if (!scheduler.Fits(pod, node.meta.name)) continue;
      pod.meta.name = absl::StrCat(name, "-", node.meta.name);
      pod.node_name = node.meta.name;
      pod.phase = kube::Pod::Phase::kRunning;
      pods.push_back(pod);
    }
    objects_.pods.insert(objects_.pods.end(), pods.begin(), pods.end());
  }

  kube::HostPort Port() {
    return {dice_.Between(80, 81), Odd() ? "UDP" : "TCP",
            dice_.OneOf<std::string>({"0.0.0.0", "0.0.0.0", "10.0.0.1", "10.0.0.2"})};
  }

  kube::Container Container() {
    return {
        .requests = {{"cpu", Quantity::FromMilli(dice_.OneOf<int>({0, 250, 500, 900, 1500, 3000}))},
                     {"memory", Mebibytes(dice_.OneOf<int>({256, 512, 1024, 3000}))}}};
  }

  std::optional<kube::Selector> PodSelector(const std::string& app) {
    if (Odd()) {
      return dice_.OneOf<std::optional<kube::Selector>>(
          {std::nullopt, kube::Selector(), kube::Selector{{{"app", Operator::kNotIn, {app}}}},
           kube::Selector{{{"team", Operator::kExists}}}, Is("team", "red")});
    }
    return Is("app", dice_.Percent(70) ? app : absl::StrCat("app", dice_.Between(1, apps_)));
  }

  kube::PodAffinityTerm Term(const std::string& app) {
    kube::PodAffinityTerm term = {.selector = PodSelector(app), .topology_key = TopologyKey()};
    if (Odd()) term.namespaces = {"lab"};
    if (Odd()) {
      term.namespace_selector = dice_.OneOf<kube::Selector>(
          {kube::Selector(), Is("team", "red"), {{{"team", Operator::kNotIn, {"red"}}}}});
    }
    return term;
  }

  kube::NodeSelectorTerm NodeTerm() {
    return dice_.OneOf<kube::NodeSelectorTerm>(
        {{.labels = Is(kube::kZoneLabel, Zone())},
         {.labels = {{{kube::kZoneLabel, Operator::kNotIn, {Zone()}}}}},
         {.labels = {{{"cores", Operator::kGt, {"2"}}}}},
         {.labels = {{{kube::kNodeGroupLabel, Operator::kExists}}}},
         {.labels = {{{kube::kHostnameLabel, Operator::kNotIn, {"g1-1"}}}}},
         {.fields = Is("metadata.name", "g1-1")}});
  }

  kube::PodSpec Spec(const std::string& app) {
    kube::PodSpec spec = {.containers = {Container()}};
    for (int i = Odd() ? 2 : 0; i > 0; --i) {
      spec.init_containers.push_back(Container());
      spec.init_containers.back().sidecar = dice_.Percent(50);
    }
    if (Odd()) spec.overhead = {{"cpu", Quantity::FromMilli(150)}};
    if (Odd() && dice_.Percent(50)) spec.containers[0].requests[kGpu] = Quantity::FromValue(1);
    if (dice_.Percent(knobs_.priorities)) spec.priority = dice_.OneOf<int>({-5, 10, 1000});
    if (dice_.Percent(2 * knobs_.taints)) spec.tolerations = {{.key = "team", .value = Team()}};
    if (Odd()) spec.tolerations.push_back({.op = kube::Toleration::Operator::kExists});
    if (dice_.Percent(knobs_.selectors / 2)) spec.node_selector[kube::kNodeGroupLabel] = AnyGroup();
    if (dice_.Percent(knobs_.selectors)) spec.node_affinity = kube::NodeSelector{NodeTerm()};
    if (spec.node_affinity && dice_.Percent(30)) spec.node_affinity->push_back(NodeTerm());
    if (dice_.Percent(knobs_.ports)) spec.host_ports = {Port()};
    for (int i = Count(knobs_.affinity); i > 0; --i) spec.affinity.push_back(Term(app));
    for (int i = Count(knobs_.affinity); i > 0; --i) spec.anti_affinity.push_back(Term(app));
    for (int i = Count(knobs_.spread); i > 0; --i) {
      const std::string key = TopologyKey();
      if (!spec.spread.empty() && spec.spread[0].topology_key == key) continue;
      spec.spread.push_back(
          {PodSelector(app), key, dice_.Between(1, 2), Odd() ? 3 : 1, !Odd(), !Odd(), Odd()});
    }
    return spec;
  }

  int Count(int percent) { return dice_.Percent(percent) ? dice_.OneOf<int>({1, 1, 2}) : 0; }

  kube::Volume AddClaim(const std::string& space, const std::string& name, bool bound) {
    kube::PersistentVolumeClaim claim = {{.name = name, .namespace_name = space}};
    claim.storage_class = dice_.Percent(70) ? "anywhere" : "zonal";
    claim.single_pod = Odd();
    if (bound) {
      claim.volume_name = "pv-" + name;
      claim.meta.annotations["pv.kubernetes.io/bind-completed"] = "yes";
      kube::PersistentVolume volume = {
          {.name = claim.volume_name},    *claim.storage_class, std::nullopt, kDriver, name,
          kube::QualifiedName(claim.meta)};
      if (dice_.Percent(40)) volume.node_affinity = InZone();
      if (Odd()) volume.meta.labels[Odd() ? kube::kZoneLabel : kube::kBetaZoneLabel] = "a__b";
      if (Odd() && !objects_.nodes.empty()) {
        objects_.volume_attachments.push_back(
            {{.name = name}, dice_.OneOf(objects_.nodes).meta.name, claim.volume_name});
      }
      objects_.volumes.push_back(std::move(volume));
    }
    objects_.claims.push_back(std::move(claim));
    return {name, kube::Volume::Kind::kClaim, name};
  }

  // Leaves the pod pending if no node takes it.
  void Schedule(kube::Pod& pod) {
    const ReferenceScheduler scheduler(objects_);
    std::vector<std::string> nodes;
    for (const kube::Node& node : objects_.nodes) {
      if (scheduler.Fits(pod, node.meta.name)) nodes.push_back(node.meta.name);
    }
    if (nodes.empty()) return;
    pod.node_name = dice_.OneOf(nodes);
    pod.phase = kube::Pod::Phase::kRunning;
    if (!Odd()) return;
    if (dice_.Percent(50)) pod.phase = kube::Pod::Phase::kFinished;
    if (dice_.Percent(50)) pod.meta.deleted = state_.now;
  }

  void AddWorkload(const std::string& app) {
    const std::string space = dice_.Percent(75) ? "shop" : "lab";
    kube::Pod model = {{.namespace_name = space, .labels = {{"app", app}}}, Spec(app)};
    model.meta.controller = {"ReplicaSet", app};
    if (dice_.Percent(50)) model.meta.labels["team"] = Team();
    if (dice_.Percent(knobs_.volumes / 2)) {
      model.spec.volumes.push_back(AddClaim(space, app, dice_.Percent(60)));
    }
    const bool own_claims = dice_.Percent(knobs_.volumes);
    const int running = UpTo(knobs_.bound_pods);
    const int replicas = running + UpTo(knobs_.pending_pods);
    for (int i = 0; i < replicas; ++i) {
      kube::Pod pod = model;
      pod.meta.name = absl::StrCat(app, "-", i);
      if (own_claims) {
        pod.spec.volumes.push_back(AddClaim(space, pod.meta.name, i < running || Odd()));
      }
      if (i < running) Schedule(pod);
      if (i >= running || !pod.node_name.empty()) objects_.pods.push_back(std::move(pod));
    }
    if (!dice_.Percent(knobs_.budgets)) return;
    kube::PodDisruptionBudget budget = {{.name = app, .namespace_name = space}, Is("app", app)};
    (dice_.Percent(50) ? budget.min_available : budget.max_unavailable) =
        dice_.OneOf<kube::PodDisruptionBudget::Share>({{0, false}, {1, false}, {50, true}});
    objects_.budgets.push_back(std::move(budget));
  }

  // Limits lie near the usage, where they matter.
  void AddQuota(const std::string& name) {
    kube::CapacityQuota quota = {.meta = {.name = name}};
    quota.selector = dice_.OneOf<kube::Selector>(
        {kube::Selector(), Is(kube::kZoneLabel, Zone()), Is(kube::kNodeGroupLabel, AnyGroup())});
    const bool by_cpu = dice_.Percent(50);
    const int step = by_cpu ? 4 : 1;
    int64_t limit = dice_.Between(0, 5 * step);
    for (const kube::Node& node : objects_.nodes) {
      if (!kube::Matches(quota.selector, node.meta.labels)) continue;
      limit += by_cpu ? node.capacity.at("cpu").Value() : 1;
    }
    if (Odd()) limit /= 2;
    const char* resource = by_cpu ? kube::kCpu : kube::kNodes;
    if (dice_.Percent(70)) quota.soft[resource] = Quantity::FromValue(limit);
    if (quota.soft.empty() || dice_.Percent(50)) {
      quota.hard[resource] = Quantity::FromValue(limit + UpTo(2 * step));
    }
    objects_.quotas.push_back(std::move(quota));
  }

  void AddTroubles() {
    const auto strikes = [&] { return dice_.Percent(knobs_.troubles); };
    for (kube::Node& node : objects_.nodes) {
      if (strikes()) node.taints.push_back({.key = kube::kDeletionTaint});
    }
    for (autoscaler::NodeGroup& group : state_.groups) {
      if (strikes()) group.backoff = "out of stock";
      if (strikes()) group.doubtful = 1;
      if (strikes()) group.min_size = group.max_size;
      if (strikes()) group.node_template->meta.labels.erase(kube::kHostnameLabel);
    }
    if (!strikes()) return;
    for (kube::Pod& pod : objects_.pods) {
      if (pod.meta.labels.at("app") == "app1") pod.spec.priority = -100;
    }
  }

  bool Fine() { return dice_.Percent(knobs_.fine_points); }

  void AddFinePoints() {
    DeclareFeatures();
    for (int i = 1; i <= apps_; ++i) RefineWorkload(absl::StrCat("app", i));
    for (kube::PodDisruptionBudget& budget : objects_.budgets) budget.always_evict_unready = Fine();
    RefineStorage();
  }

  // A group's members are like its template.
  void DeclareFeatures() {
    if (!Fine()) return;
    const auto features = [&] {
      return std::vector<std::string>{dice_.Percent(50) ? kFeature : "Other"};
    };
    for (kube::Node& node : objects_.nodes) node.declared_features = features();
    for (autoscaler::NodeGroup& group : state_.groups) {
      group.node_template->declared_features = features();
      for (kube::Node& node : objects_.nodes) {
        if (absl::c_linear_search(group.members, node.meta.name))
          node.declared_features = group.node_template->declared_features;
      }
    }
  }

  void RefineWorkload(const std::string& app) {
    kube::PodSpec extra = {.may_preempt = !Fine()};
    if (Fine()) extra.preferred_nodes = {{dice_.Between(1, 100), NodeTerm()}};
    if (Fine()) extra.preferred_pods = {{dice_.Between(-100, 100), Term(app)}};
    if (Fine()) extra.required_features = {kFeature};
    for (kube::Pod& pod : objects_.pods) {
      if (pod.meta.labels.at("app") != app) continue;
      pod.spec.may_preempt = extra.may_preempt;
      pod.spec.preferred_nodes = extra.preferred_nodes;
      pod.spec.preferred_pods = extra.preferred_pods;
      pod.spec.required_features = extra.required_features;
      if (pod.phase == kube::Pod::Phase::kRunning && Fine()) pod.ready = false;
    }
  }

  void RefineStorage() {
    objects_.csi_drivers = {{{.name = kDriver}, /*storage_capacity=*/Fine()}};
    for (int i = UpTo(4); i > 0; --i) {
      objects_.storage_capacities.push_back(
          {{.name = absl::StrCat("room", i)},
           dice_.Percent(70) ? "anywhere" : "zonal",
           Odd() ? kube::Selector() : Is(kube::kZoneLabel, Zone()),
           Mebibytes(dice_.Between(1, 3))});
    }
    for (kube::PersistentVolumeClaim& claim : objects_.claims) {
      claim.size = Mebibytes(2);
      if (!claim.volume_name.empty() || !Fine()) continue;
      objects_.volumes.push_back({.meta = {.name = "old-" + claim.meta.name},
                                  .claim = kube::QualifiedName(claim.meta),
                                  .claim_uid = "earlier",
                                  .released = dice_.Percent(50)});
    }
    if (objects_.nodes.empty() || !Fine()) return;
    const kube::Selector host = Is(kube::kHostnameLabel, dice_.OneOf(objects_.nodes).meta.name);
    objects_.volumes.push_back({.meta = {.name = "local"},
                                .node_affinity = kube::NodeSelector{{.labels = host}},
                                .claim = "shop/unmounted",
                                .released = Odd()});
  }

  void AddDevices() {
    objects_.device_classes = {{.meta = {.name = "any"}}};
    for (autoscaler::NodeGroup& group : state_.groups) {
      if (!dice_.Percent(knobs_.devices)) continue;
      kube::ResourceSlice slice = {.driver = "gpu.example.com"};
      for (int i = dice_.Between(1, 4); i > 0; --i)
        slice.devices.push_back({absl::StrCat("gpu-", i)});
      group.node_template->resource_slices = {slice};
      for (const std::string& member : group.members) {
        slice.meta.name = slice.pool = slice.nodes.name = member;
        objects_.resource_slices.push_back(slice);
      }
    }
    for (int i = 1; i <= apps_; ++i) {
      if (!dice_.Percent(knobs_.devices)) continue;
      const std::string app = absl::StrCat("app", i);
      const kube::ResourceClaimSpec spec = {
          .requests = {{"gpu", {{.device_class = "any", .count = dice_.Between(1, 2)}}}}};
      for (const char* space : {"shop", "lab"})
        objects_.resource_claim_templates.push_back({{.name = app, .namespace_name = space}, spec});
      for (kube::Pod& pod : objects_.pods) {
        if (pod.meta.labels.at("app") == app && pod.node_name.empty())
          pod.spec.resource_claims = {{.name = "gpu", .template_name = app}};
      }
    }
  }

  void MayResize(const std::string& app) {
    if (!dice_.Percent(knobs_.resized)) return;
    std::optional<kube::Pod> model;
    for (kube::Pod& pod : objects_.pods) {
      if (pod.meta.labels.at("app") != app || pod.node_name.empty()) continue;
      if (!model) model = pod;
      pod.meta.generation = 2;
      pod.spec.containers[0].requests["cpu"] = Quantity();
    }
    if (!model) return;
    model->node_name.clear();
    objects_.workloads.push_back(
        {.meta = {.name = app, .namespace_name = model->meta.namespace_name},
         .kind = "ReplicaSet",
         .selector = Is("app", app),
         .pod_template = *model});
    objects_.workloads.back().replicas = 1;
  }

  Dice dice_;
  const ClusterKnobs& knobs_;
  autoscaler::ClusterState state_;
  kube::Objects& objects_ = state_.objects;
  int apps_ = 0;
};

}  // namespace

autoscaler::ClusterState RandomCluster(uint64_t seed, const ClusterKnobs& knobs) {
  return Generator(seed, knobs).Make();
}

}  // namespace plimsoll::testing
