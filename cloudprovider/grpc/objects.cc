#include "cloudprovider/grpc/objects.h"

#include <algorithm>
#include <iterator>
#include <optional>
#include <vector>

#include "absl/strings/str_cat.h"
#include "base/text.h"
#include "cloudprovider/grpc/limits.h"
#include "kube/quantity_range.h"
#include "kube/well_known.h"
#include "plimsoll/proto/kube.pb.h"

namespace plimsoll::cloudprovider {
namespace {

using WireResources = google::protobuf::Map<std::string, wire::Quantity>;
using WireContainers = google::protobuf::RepeatedPtrField<wire::Container>;

using kube::kTaintEffects;

constexpr char kSidecarPolicy[] = "Always";

void Write(const kube::ObjectMeta& meta, wire::ObjectMeta& out) {
  out.set_name(meta.name);
  out.set_namespace_name(meta.namespace_name);
  out.mutable_labels()->insert(meta.labels.begin(), meta.labels.end());
  out.mutable_annotations()->insert(meta.annotations.begin(), meta.annotations.end());
}

void Write(const kube::ResourceList& resources, WireResources& out) {
  for (const auto& [name, quantity] : resources) out[name].set_text(quantity.ToString());
}

void Write(const std::vector<kube::Container>& containers, WireContainers& out) {
  for (const kube::Container& container : containers) {
    wire::Container& added = *out.Add();
    Write(container.requests, *added.mutable_resources()->mutable_requests());
    if (container.sidecar) added.set_restart_policy(kSidecarPolicy);
  }
}

kube::ObjectMeta Read(const wire::ObjectMeta& meta) {
  return {.name = meta.name(),
          .namespace_name = meta.namespace_name(),
          .labels = {meta.labels().begin(), meta.labels().end()},
          .annotations = {meta.annotations().begin(), meta.annotations().end()}};
}

absl::Status Read(const WireResources& resources, const char* field, kube::ResourceList& out) {
  for (const auto& [name, value] : resources) {
    const std::optional<kube::Quantity> quantity =
        value.has_text() ? kube::Quantity::Parse(value.text()) : kube::Quantity();
    if (!quantity || quantity->IsNegative() || kube::IsTooLarge(*quantity)) {
      const bool too_large = quantity && !quantity->IsNegative();
      return absl::InvalidArgumentError(
          absl::StrCat(field, ".", Printable(name), ": ", Quote(value.text()),
                       too_large ? kube::kTooLarge : " must be a quantity of 0 or more"));
    }
    out[name] = *quantity;
  }
  return absl::OkStatus();
}

absl::Status Read(const WireContainers& containers, std::vector<kube::Container>& out) {
  absl::Status status;
  for (const wire::Container& container : containers) {
    out.push_back({.sidecar = container.restart_policy() == kSidecarPolicy});
    status.Update(Read(container.resources().requests(), "requests", out.back().requests));
  }
  return status;
}

absl::Status ReadTaints(const wire::NodeSpec& spec, std::vector<kube::Taint>& out) {
  for (const wire::Taint& taint : spec.taints()) {
    const auto* effect =
        std::find(std::begin(kTaintEffects), std::end(kTaintEffects), taint.effect());
    if (effect == std::end(kTaintEffects)) {
      return absl::InvalidArgumentError(
          absl::StrCat("spec.taints: ", Quote(taint.effect()), " is not an effect"));
    }
    out.push_back(
        {taint.key(), taint.value(), static_cast<kube::Taint::Effect>(effect - kTaintEffects)});
  }
  return absl::OkStatus();
}

bool MakesUnready(const wire::NodeCondition& condition) {
  const bool holds = condition.status() == "True";
  if (condition.type() == "Ready") return !holds;
  return holds && (condition.type() == "DiskPressure" || condition.type() == "NetworkUnavailable");
}

}  // namespace

std::string EncodeNode(const kube::Node& node) {
  wire::Node out;
  Write(node.meta, *out.mutable_metadata());
  wire::NodeSpec& spec = *out.mutable_spec();
  spec.set_provider_id(node.provider_id);
  spec.set_unschedulable(node.unschedulable);
  for (const kube::Taint& taint : node.taints) {
    wire::Taint& added = *spec.add_taints();
    added.set_key(taint.key);
    added.set_value(taint.value);
    added.set_effect(kTaintEffects[static_cast<int>(taint.effect)]);
  }
  wire::NodeStatus& status = *out.mutable_status();
  Write(node.capacity, *status.mutable_capacity());
  Write(node.allocatable, *status.mutable_allocatable());
  wire::NodeCondition& ready = *status.add_conditions();
  ready.set_type("Ready");
  ready.set_status(node.ready ? "True" : "False");
  return out.SerializeAsString();
}

std::string EncodePod(const kube::Pod& pod) {
  wire::Pod out;
  Write(pod.meta, *out.mutable_metadata());
  Write(pod.spec.containers, *out.mutable_spec()->mutable_containers());
  Write(pod.spec.init_containers, *out.mutable_spec()->mutable_init_containers());
  return out.SerializeAsString();
}

absl::StatusOr<kube::Node> ReadNode(const wire::Node& in) {
  const auto& conditions = in.status().conditions();
  kube::Node node{.meta = Read(in.metadata()),
                  .provider_id = in.spec().provider_id(),
                  .unschedulable = in.spec().unschedulable(),
                  .ready = std::none_of(conditions.begin(), conditions.end(), MakesUnready)};
  absl::Status status = ReadTaints(in.spec(), node.taints);
  status.Update(Read(in.status().capacity(), "status.capacity", node.capacity));
  status.Update(Read(in.status().allocatable(), "status.allocatable", node.allocatable));
  if (!status.ok()) return status;
  return node;
}

absl::StatusOr<kube::Pod> DecodePod(const std::string& bytes) {
  wire::Pod in;
  if (!DecodeWithinLimits(bytes, in).ok())
    return absl::InvalidArgumentError("not an encoded v1.Pod");
  kube::Pod pod{.meta = Read(in.metadata())};
  absl::Status status = Read(in.spec().containers(), pod.spec.containers);
  status.Update(Read(in.spec().init_containers(), pod.spec.init_containers));
  if (!status.ok()) return status;
  return pod;
}

}  // namespace plimsoll::cloudprovider
