#include "cloudprovider/clusterapi/annotations.h"

#include <utility>

#include "absl/algorithm/container.h"
#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "base/lookup.h"
#include "base/text.h"
#include "kube/client/watch.h"
#include "kube/node_group_manifest.h"
#include "kube/quantity_range.h"
#include "kube/well_known.h"

namespace plimsoll::clusterapi {
namespace {

using cloudprovider::GroupOptions;
using Halves = std::pair<std::string, std::string>;

constexpr char kCapacityPrefix[] = "capacity.cluster-autoscaler.kubernetes.io/";
constexpr int64_t kDefaultMaxPods = 110;

std::string Capacity(const Scalable& group, const char* name) {
  const std::string text = FindOr(group.meta.annotations, absl::StrCat(kCapacityPrefix, name));
  return std::string(absl::StripAsciiWhitespace(text));
}

absl::Status Malformed(const char* name, const std::string& text, const char* form) {
  return absl::InvalidArgumentError(absl::StrCat("the annotation ", kCapacityPrefix, name, " has ",
                                                 Quote(text), ", which must be ", form));
}

std::vector<std::string> Entries(const std::string& list) {
  std::vector<std::string> entries = absl::StrSplit(list, ',', absl::SkipWhitespace());
  for (std::string& entry : entries) absl::StripAsciiWhitespace(&entry);
  return entries;
}

absl::Status AddCapacity(const Scalable& group, kube::ResourceList& capacity) {
  // With a DRA driver the count is of its devices.
  const std::string gpu_type =
      Capacity(group, "dra-driver").empty() ? Capacity(group, "gpu-type") : "";
  for (const auto& [name, resource] : {std::pair<const char*, std::string>("cpu", kube::kCpu),
                                       {"memory", kube::kMemory},
                                       {"ephemeral-disk", "ephemeral-storage"},
                                       {"maxPods", kube::kPods},
                                       {"gpu-count", gpu_type}}) {
    const std::string text = Capacity(group, name);
    if (text.empty() || resource.empty()) continue;
    const std::optional<kube::Quantity> amount = kube::Quantity::Parse(text);
    if (!amount || amount->IsNegative() || kube::IsTooLarge(*amount))
      return Malformed(name, text, "a quantity, such as 4 or 16Gi");
    capacity[resource] = *amount;
  }
  capacity.try_emplace(kube::kPods, kube::Quantity::FromValue(kDefaultMaxPods));
  return absl::OkStatus();
}

// Cluster API copies only these from a Machine to its Node.
bool ReachesNode(std::string_view key) {
  const std::string domain = absl::StrCat(".", ToAbsl(key.substr(0, key.find('/'))));
  return domain == ".node-role.kubernetes.io" ||
         domain.ends_with(".node-restriction.kubernetes.io") ||
         domain.ends_with(".node.cluster.x-k8s.io");
}

absl::Status AddLabels(const Scalable& group, kube::Labels& labels) {
  const std::string& domain = group.failure_domains.size() == 1 ? group.failure_domains.front()
                                                                : group.machine.failure_domain;
  if (!domain.empty()) labels[kube::kZoneLabel] = domain;
  for (const auto& [key, value] : group.machine_labels) {
    if (ReachesNode(key)) labels[key] = value;
  }
  for (const std::string& entry : Entries(Capacity(group, "labels"))) {
    const auto [key, value] = Halves(absl::StrSplit(entry, absl::MaxSplits('=', 1)));
    if (entry.find('=') == std::string::npos ||
        !kube::Validate({key, kube::Requirement::Operator::kIn, {value}}).ok())
      return Malformed("labels", entry, "a label, as KEY=VALUE");
    labels[key] = value;
  }
  return absl::OkStatus();
}

absl::Status AddTaints(const Scalable& group, kube::Node& node) {
  node.taints = group.taints;
  for (const std::string& entry : Entries(Capacity(group, "taints"))) {
    const auto [label, effect_name] = Halves(absl::StrSplit(entry, absl::MaxSplits(':', 1)));
    const auto [key, value] = Halves(absl::StrSplit(label, absl::MaxSplits('=', 1)));
    const auto* effect = absl::c_find(kube::kTaintEffects, effect_name);
    if (key.empty() || effect == std::end(kube::kTaintEffects))
      return Malformed("taints", entry, "KEY=VALUE:EFFECT or KEY:EFFECT, such as gpu:NoSchedule");
    AddTaint({key, value, static_cast<kube::Taint::Effect>(effect - kube::kTaintEffects)}, node);
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<kube::Node> NodeTemplateOf(
    const Scalable& group, const absl::StatusOr<InfrastructureTemplate>& infrastructure,
    const Options& options) {
  // What is about to be read may give another architecture, or devices.
  if (kube::IsInProgress(infrastructure.status())) return infrastructure.status();
  const InfrastructureTemplate machine = infrastructure.value_or(InfrastructureTemplate());
  kube::Node node = {.meta = {.name = group.meta.name + "-template"}, .capacity = machine.capacity};
  node.meta.labels = {
      {kube::kHostnameLabel, node.meta.name},
      {"kubernetes.io/os", machine.operating_system.empty() ? "linux" : machine.operating_system},
      {"kubernetes.io/arch",
       machine.architecture.empty() ? options.default_arch : machine.architecture}};
  absl::Status status = AddCapacity(group, node.capacity);
  status.Update(AddLabels(group, node.meta.labels));
  status.Update(AddTaints(group, node));
  if (!status.ok()) return status;
  if (FindOr(node.capacity, kube::kCpu).IsZero() || FindOr(node.capacity, kube::kMemory).IsZero()) {
    if (!infrastructure.ok()) return infrastructure.status();
    return absl::UnimplementedError(absl::StrCat("neither its infrastructure template nor its ",
                                                 kCapacityPrefix,
                                                 " annotations give cpu and memory"));
  }
  node.allocatable = node.capacity;
  // The protocol has no field for these.
  for (const char* name : {"csi-driver", "dra-driver", "gpu-count"}) {
    if (const std::string text = Capacity(group, name); !text.empty())
      node.meta.annotations[absl::StrCat(kCapacityPrefix, name)] = text;
  }
  return node;
}

GroupOptions GroupOptionsOf(const Scalable& group, const Options& options, GroupOptions defaults) {
  const auto text = [&](const char* name) {
    return absl::AsciiStrToLower(FindOr(
        group.meta.annotations, absl::StrCat(options.api_group, "/autoscaling-options-", name)));
  };
  for (const auto& [name, share] :
       {std::pair("scaledownutilizationthreshold", &defaults.utilization_threshold),
        {"scaledowngpuutilizationthreshold", &defaults.gpu_utilization_threshold}}) {
    if (double given = 0; absl::SimpleAtod(text(name), &given) && given >= 0 && given <= 1)
      *share = given;
  }
  for (const auto& [name, time] : {std::pair("scaledownunneededtime", &defaults.unneeded_time),
                                   {"scaledownunreadytime", &defaults.unready_time},
                                   {"maxnodeprovisiontime", &defaults.max_provision_time}}) {
    // The protocol takes zero for absent.
    const std::optional<absl::Duration> given = ParseDuration(text(name));
    if (given >= absl::ZeroDuration()) *time = std::max(*given, absl::Nanoseconds(1));
  }
  return defaults;
}

}  // namespace plimsoll::clusterapi
