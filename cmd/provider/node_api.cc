#include "cmd/provider/node_api.h"

#include <iostream>
#include <map>
#include <nlohmann/json.hpp>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/time/clock.h"
#include "base/text.h"
#include "kube/client/encode.h"
#include "kube/client/watch.h"
#include "kube/manifest/kinds.h"
#include "kube/well_known.h"

namespace plimsoll::provider {
namespace {

using cloudprovider::SimulatedGroup;
using cloudprovider::SimulatedMachine;
using Json = nlohmann::json;

constexpr char kNodesPath[] = "/api/v1/nodes";
constexpr char kGroupAnnotation[] = "plimsoll/instance-of";
constexpr char kNotReadyTaint[] = "node.kubernetes.io/not-ready";
constexpr char kKubeletMaxPods[] = "110";

std::string PathOf(const std::string& name) { return kNodesPath + ("/" + kube::Escape(name)); }

Json Encode(const kube::ResourceList& resources) {
  Json encoded = {{kube::kPods, kKubeletMaxPods}};
  for (const auto& [name, amount] : resources) encoded[name] = amount.ToString();
  return encoded;
}

Json ReadyCondition(bool ready) {
  const std::string now = kube::Timestamp(absl::Now());
  return {{"type", "Ready"},
          {"status", ready ? "True" : "False"},
          {"reason", ready ? "KubeletReady" : "KubeletNotReady"},
          {"lastHeartbeatTime", now},
          {"lastTransitionTime", now}};
}

bool IsReady(const Json& node) {
  const Json::json_pointer conditions("/status/conditions");
  return node.contains(conditions) && absl::c_any_of(node[conditions], [](const Json& condition) {
           return condition.value("type", "") == "Ready" && condition.value("status", "") == "True";
         });
}

Json Encode(const std::string& group, const SimulatedMachine& machine, const Image& image) {
  kube::Node node = machine.ToNode();
  for (const std::string& key : image.taint_keys)
    node.taints.push_back({key, "", kube::Taint::Effect::kNoSchedule});
  Json meta = {{"name", node.meta.name}};
  for (const auto& [key, value] : node.meta.labels) meta["labels"][key] = value;
  for (const auto& [key, value] : node.meta.annotations) meta["annotations"][key] = value;
  meta["annotations"][kGroupAnnotation] = group;

  Json spec = {{"providerID", machine.id}, {"unschedulable", node.unschedulable}};
  for (const kube::Taint& taint : node.taints) spec["taints"].push_back(kube::EncodeTaint(taint));
  Json status = {
      {"capacity", Encode(node.capacity)},
      {"allocatable", Encode(node.allocatable.empty() ? node.capacity : node.allocatable)}};
  status["conditions"].push_back(ReadyCondition(image.ready_delay == absl::ZeroDuration()));
  return {{"apiVersion", "v1"},
          {"kind", "Node"},
          {"metadata", meta},
          {"spec", spec},
          {"status", status}};
}

// The API server taints every new Node, and there may be no node controller to undo that.
absl::Status RemoveNotReadyTaint(kube::Client& client, const std::string& name,
                                 const std::string& stored) {
  const Json node = Json::parse(stored, nullptr, false);
  const Json::json_pointer taints("/spec/taints");
  if (!node.contains(taints) || !IsReady(node)) return absl::OkStatus();
  Json kept = Json::array();
  for (const Json& taint : node[taints]) {
    if (!taint.contains("key") || taint["key"] != kNotReadyTaint) kept.push_back(taint);
  }
  if (kept == node[taints]) return absl::OkStatus();
  const Json patch = {{{"op", "test"}, {"path", "/spec/taints"}, {"value", node[taints]}},
                      {{"op", "replace"}, {"path", "/spec/taints"}, {"value", kept}}};
  return client
      .Send({.method = "PATCH",
             .path = PathOf(name),
             .body = patch.dump(),
             .content_type = "application/json-patch+json"})
      .status();
}

struct NodeList final : kube::Watcher {
  void BeginList() override { nodes.clear(); }
  void EndList() override {}
  void See(Change /*change*/, kube::Field object, const kube::Document& document) override {
    kube::Node node = kube::DecodeNode(object);
    if (document.status().ok()) nodes.push_back(std::move(node));
  }

  std::vector<kube::Node> nodes;
};

// An adopted node takes the place of one that the group's target size started.
void GiveBack(cloudprovider::SimulatedCloud& cloud, std::map<std::string, int> adopted) {
  std::map<std::string, std::vector<cloudprovider::NodeRef>> surplus;
  cloud.ForEachMachine([&](const SimulatedGroup& group, const SimulatedMachine& machine) {
    if (!machine.given && adopted[group.group.id]-- > 0) {
      surplus[group.group.id].push_back({.name = machine.name});
    }
  });
  for (const auto& [group, nodes] : surplus) cloud.Destroy(group, nodes).IgnoreError();
}

}  // namespace

absl::Status AdoptNodes(kube::Client& client, cloudprovider::SimulatedCloud& cloud) {
  NodeList list;
  absl::Status listed = kube::List(client, {.path = kNodesPath, .kind = "Node"}, list);
  if (!listed.ok()) return listed;

  std::map<std::string, int> adopted;
  for (const kube::Node& node : list.nodes) {
    const std::optional<cloudprovider::Group> known =
        cloud.NodeGroupForNode({.name = node.meta.name}).value_or(std::nullopt);
    const auto marked = node.meta.annotations.find(kGroupAnnotation);
    if (!known && marked == node.meta.annotations.end()) continue;
    const std::string& group = known ? known->id : marked->second;
    const absl::Status status = cloud.Adopt(group, node);
    if (status.ok() && !known) ++adopted[group];
    if (!status.ok() && !absl::IsNotFound(status)) {
      std::cerr << "warning: Node/" << Printable(node.meta.name) << ": " << status.message()
                << '\n';
    }
  }
  GiveBack(cloud, std::move(adopted));
  return absl::OkStatus();
}

absl::Status RegisterNode(kube::Client& client, const std::string& group,
                          const SimulatedMachine& machine, const Image& image) {
  const std::string body = kube::Dump(Encode(group, machine, image));
  absl::StatusOr<std::string> stored =
      client.Send({.method = "POST", .path = kNodesPath, .body = body});
  if (absl::IsAborted(stored.status())) stored = client.Send({.path = PathOf(machine.name)});
  if (!stored.ok()) return stored.status();
  return RemoveNotReadyTaint(client, machine.name, *stored);
}

absl::Status MarkNodeReady(kube::Client& client, const std::string& name) {
  const Json patch = {{"status", {{"conditions", Json::array({ReadyCondition(true)})}}}};
  const absl::StatusOr<std::string> stored =
      client.Send({.method = "PATCH",
                   .path = PathOf(name) + "/status",
                   .body = patch.dump(),
                   .content_type = "application/strategic-merge-patch+json"});
  if (absl::IsNotFound(stored.status())) return absl::OkStatus();
  return stored.ok() ? RemoveNotReadyTaint(client, name, *stored) : stored.status();
}

absl::Status DeregisterNode(kube::Client& client, const std::string& name) {
  absl::Status status = client.Send({.method = "DELETE", .path = PathOf(name)}).status();
  return absl::IsNotFound(status) ? absl::OkStatus() : status;
}

}  // namespace plimsoll::provider
