#include <algorithm>
#include <array>
#include <map>
#include <utility>

#include "kube/manifest/decode_parts.h"
#include "kube/manifest/kinds.h"
#include "kube/well_known.h"

namespace plimsoll::kube {
namespace {

constexpr int kMaxPort = 65535;

// A limit with no request is the request.
ResourceList DecodeRequests(Field resources) {
  resources.RejectMisplaced({kCpu, kMemory}, "requests");
  resources.RejectMisspelt({"requests", "limits", "claims"});
  ResourceList requests = DecodeResources(resources["requests"]);
  requests.merge(DecodeResources(resources["limits"]));
  return requests;
}

void DecodeHostPorts(Field ports, PodSpec& spec) {
  for (const Field port : ports.Items()) {
    int64_t number = port["hostPort"].Int64(0, kMaxPort).value_or(0);
    if (number == 0 && spec.host_network) {
      number = port["containerPort"].Int64(0, kMaxPort).value_or(0);
    }
    if (number == 0) continue;
    HostPort host_port{.port = static_cast<int32_t>(number)};
    if (const Field protocol = port["protocol"]; protocol.OneOf({"TCP", "UDP", "SCTP"})) {
      host_port.protocol = protocol.Text();
    }
    if (const std::string_view ip = port["hostIP"].Text(); !ip.empty()) host_port.ip = ip;
    spec.host_ports.push_back(std::move(host_port));
  }
}

// Sets `held` from the status of a container or a pod, if it is in the middle of a resize.
void DecodeResize(Field status, bool infeasible, Container& container) {
  if (!status["resources"]) return;
  ResourceList held = infeasible ? ResourceList() : container.requests;
  for (const Field list : {status["resources"]["requests"], status["allocatedResources"]}) {
    for (const auto& [name, amount] : DecodeResources(list)) {
      held[name] = std::max(amount, held[name]);
    }
  }
  if (held != container.requests) container.held = std::move(held);
}

AdmissionRequest::Resize PendingResize(Field status) {
  using enum AdmissionRequest::Resize;
  const std::optional<Field> pending = FindCondition(status, "PodResizePending");
  // Before Kubernetes 1.33 it was a field.
  const std::string_view reason = (pending ? (*pending)["reason"] : status["resize"]).Text();
  if (reason == "Infeasible") return kInfeasible;
  return reason == "Deferred" ? kDeferred : kNone;
}

bool IsResizeInfeasible(Field status) {
  return PendingResize(status) == AdmissionRequest::Resize::kInfeasible;
}

std::vector<Container> DecodeContainers(Field object, bool init, PodSpec& spec) {
  const Field status = object["status"];
  std::map<std::string_view, Field> statuses;
  for (const Field own : status[init ? "initContainerStatuses" : "containerStatuses"].Items()) {
    if (own["resources"]) statuses.emplace(own["name"].Text(), own);
  }
  const bool infeasible = !statuses.empty() && IsResizeInfeasible(status);
  return DecodeEach(object["spec"][init ? "initContainers" : "containers"], [&](Field field) {
    if (!field["resources"]) field.RejectMisspelt({"resources"});
    field.RejectMisplaced({"requests", "limits"}, "resources");
    Container container{.requests = DecodeRequests(field["resources"]),
                        .sidecar = init && field["restartPolicy"].Text() == "Always"};
    if (init && !container.sidecar) return container;
    DecodeHostPorts(field["ports"], spec);
    if (const auto own = statuses.find(field["name"].Text()); own != statuses.end()) {
      DecodeResize(own->second, infeasible, container);
    }
    return container;
  });
}

bool AnyContainerRequests(const PodSpec& spec, const std::string& name) {
  const auto requests = [&](const Container& one) { return one.requests.contains(name); };
  return std::any_of(spec.containers.begin(), spec.containers.end(), requests) ||
         std::any_of(spec.init_containers.begin(), spec.init_containers.end(), requests);
}

std::optional<Container> DecodePodResources(Field object, const PodSpec& spec) {
  const Field resources = object["spec"]["resources"];
  if (!resources) return std::nullopt;
  Container pod{.requests = DecodeRequests(resources)};
  // Where the API server would fill in the containers' total, leaving the name out says the same.
  const auto ignored = [&](const ResourceList::value_type& entry) {
    const std::string& name = entry.first;
    if (name != kCpu && name != kMemory) return !name.starts_with("hugepages-");
    return !resources["requests"][name] && AnyContainerRequests(spec, name);
  };
  std::erase_if(pod.requests, ignored);
  if (pod.requests.empty()) return std::nullopt;
  DecodeResize(object["status"], IsResizeInfeasible(object["status"]), pod);
  if (pod.held) {
    std::erase_if(*pod.held,
                  [&](const auto& entry) { return !pod.requests.contains(entry.first); });
    if (pod.held == pod.requests) pod.held.reset();
  }
  return pod;
}

std::optional<Volume> DecodePodVolume(Field field) {
  // The kinds of disk that two pods on a node cannot share, and the field that identifies one.
  static constexpr std::array<std::pair<std::string_view, std::string_view>, 4> kDisks = {
      {{"awsElasticBlockStore", "volumeID"},
       {"gcePersistentDisk", "pdName"},
       {"iscsi", "iqn"},
       {"rbd", "image"}}};
  const auto volume = [&](Volume::Kind kind, std::string source = "") {
    return Volume{field["name"].String(), kind, std::move(source)};
  };
  bool has_source = false;
  for (const Field source : field.Members()) {
    const std::string_view type = source.key();
    if (type == "name" || !source) continue;
    has_source = true;
    if (type == "persistentVolumeClaim") {
      return volume(Volume::Kind::kClaim, source["claimName"].Required().String());
    }
    if (type == "ephemeral") return volume(Volume::Kind::kEphemeral);
    if (type == "hostPath" || (type == "emptyDir" && source["medium"].Text() != "Memory")) {
      return volume(Volume::Kind::kLocal);
    }
    for (const auto& [disk, id] : kDisks) {
      if (type != disk) continue;
      std::string identity = std::string(disk) + '/';
      if (disk == "rbd") identity += (source["pool"] ? source["pool"].String() : "rbd") + '/';
      return volume(Volume::Kind::kInlineDisk, identity + source[id].String());
    }
  }
  if (has_source) return std::nullopt;
  return volume(Volume::Kind::kLocal);  // The default source is an emptyDir.
}

// The features that kube-scheduler's NodeDeclaredFeatures filter asks of the pod's node.
std::vector<std::string> RequiredFeatures(Field spec) {
  bool restarts_all = false;
  for (const Field list : {spec["containers"], spec["initContainers"]}) {
    for (const Field container : list.Items()) {
      for (const Field rule : container["restartPolicyRules"].Items())
        restarts_all = restarts_all || rule["action"].Text() == "RestartAllContainers";
    }
  }
  std::vector<std::string> features;
  if (restarts_all) features.emplace_back("RestartAllContainersOnContainerExits");
  if (spec["hostNetwork"].Bool() && spec["hostUsers"] && !spec["hostUsers"].Bool())
    features.emplace_back("UserNamespacesHostNetworkSupport");
  return features;
}

void DecodeSpec(Field object, const Labels& labels, PodSpec& out) {
  const Field spec = object["spec"];
  out.host_network = spec["hostNetwork"].Bool();
  out.containers = DecodeContainers(object, /*init=*/false, out);
  out.init_containers = DecodeContainers(object, /*init=*/true, out);
  out.pod_resources = DecodePodResources(object, out);
  out.overhead = DecodeResources(spec["overhead"]);
  DecodePlacement(spec, labels, out);
  for (const Field field : spec["volumes"].Items()) {
    if (std::optional<Volume> volume = DecodePodVolume(field)) {
      out.volumes.push_back(*std::move(volume));
    }
  }
  if (const std::string_view name = spec["schedulerName"].Text(); name != "default-scheduler") {
    out.scheduler_name = name;
  }
  out.priority = spec["priority"].Int32().value_or(0);
  out.termination_grace_seconds =
      spec["terminationGracePeriodSeconds"].Int64().value_or(out.termination_grace_seconds);
  out.has_scheduling_gates = !spec["schedulingGates"].Items().empty();
  out.resource_claims = DecodePodResourceClaims(object);
  out.pod_group = DecodePodGroupName(object, labels);
  out.may_preempt = MayPreempt(spec["preemptionPolicy"]);
  out.required_features = RequiredFeatures(spec);
}

void DecodeStatus(Field status, Pod& pod) {
  static constexpr std::array kPhases = {Pod::Phase::kPending, Pod::Phase::kRunning,
                                         Pod::Phase::kRunning, Pod::Phase::kFinished,
                                         Pod::Phase::kFinished};
  const bool bound = !pod.node_name.empty();
  const std::optional<int> phase =
      status["phase"].OneOf({"Pending", "Running", "Unknown", "Succeeded", "Failed"});
  pod.phase = phase ? kPhases[*phase] : bound ? Pod::Phase::kRunning : Pod::Phase::kPending;
  pod.ready = FindCondition(status, "Ready") ? IsConditionTrue(status, "Ready")
                                             : bound && pod.phase == Pod::Phase::kRunning;
  const std::optional<Field> scheduled = FindCondition(status, "PodScheduled");
  pod.marked_unschedulable = scheduled && (*scheduled)["reason"].Text() == "Unschedulable" &&
                             !IsConditionTrue(status, "PodScheduled");
  pod.nominated_node_name = status["nominatedNodeName"].Text();
}

void RejectContainerSlips(Field container) {
  container.RejectMisspelt({"resources", "ports", "restartPolicy"});
  container.RejectMisplaced({"nodeSelector", "affinity", "tolerations", "volumes"}, "spec");
  container["restartPolicy"].TextUnlessMisspelt({"Always"});
  for (const Field port : container["ports"].Items()) {
    port.RejectMisspelt({"hostPort", "containerPort", "protocol", "hostIP"});
  }
}

// An API server refuses these, so only a typed pod can have them.
void RejectSlips(Field object) {
  const Field spec = object["spec"];
  spec.RejectMisspelt({"containers",
                       "initContainers",
                       "resources",
                       "overhead",
                       "nodeName",
                       "nodeSelector",
                       "affinity",
                       "topologySpreadConstraints",
                       "tolerations",
                       "volumes",
                       "hostNetwork",
                       "priority",
                       "priorityClassName",
                       "runtimeClassName",
                       "schedulerName",
                       "schedulingGates",
                       "resourceClaims",
                       "schedulingGroup",
                       "terminationGracePeriodSeconds",
                       "preemptionPolicy"});
  for (const Field part : {object, object["metadata"]}) RejectMisplacedPodSpec(part, "spec");
  spec.RejectMisplaced({"requests", "limits"}, "resources");
  spec.RejectMisplaced({"nodeAffinity", "podAffinity", "podAntiAffinity"}, "affinity");
  for (const Field list : {spec["containers"], spec["initContainers"]}) {
    for (const Field container : list.Items()) RejectContainerSlips(container);
  }
  for (const Field volume : spec["volumes"].Items()) {
    volume.RejectMisspelt({"persistentVolumeClaim", "ephemeral", "hostPath", "emptyDir"});
    volume["emptyDir"].RejectMisspelt({"medium"});
    volume["ephemeral"].RejectMisspelt({"volumeClaimTemplate"});
  }
  object["status"].RejectMisspelt({"phase", "conditions", "nominatedNodeName"});
  RejectMisspeltConditions(object["status"]);
}

}  // namespace

bool MayPreempt(Field policy) {
  return policy.TextUnlessMisspelt({"PreemptLowerPriority", "Never"}) != "Never";
}

void RejectMisplacedPodSpec(Field field, std::string_view home) {
  field.RejectMisplaced(
      {"containers", "initContainers", "resources", "nodeName", "nodeSelector", "affinity",
       "topologySpreadConstraints", "tolerations", "volumes", "priorityClassName"},
      home);
}

void RejectStorableTypos(Field pod) {
  const Field spec = pod["spec"];
  const auto reject_unknown = [](Field resources) {
    resources.RejectMisplaced({kCpu, kMemory}, "requests");
    resources.RejectUnknown({"requests", "limits", "claims"});
  };
  reject_unknown(spec["resources"]);
  for (const Field list : {spec["containers"], spec["initContainers"]}) {
    for (const Field container : list.Items()) reject_unknown(container["resources"]);
  }
  for (const Field volume : spec["volumes"].Items()) {
    volume["emptyDir"]["medium"].TextUnlessMisspelt({"Memory"});
  }
}

Pod DecodePodBody(Field object, ObjectMeta meta) {
  const Field spec = object["spec"];
  if (!IsStored(object)) RejectSlips(object);
  Pod pod{.meta = std::move(meta), .node_name = spec["nodeName"].String()};
  DecodeSpec(object, pod.meta.labels, pod.spec);
  DecodeStatus(object["status"], pod);
  return pod;
}

Pod DecodePod(Field object) {
  ObjectMeta meta = DecodePodMeta(object);
  if (meta.uid.empty()) RejectStorableTypos(object);
  return DecodePodBody(object, std::move(meta));
}

AdmissionRequest DecodeAdmissionRequest(Field pod) {
  const Field spec = pod["spec"];
  const auto name = [](Field container) { return std::string(container["name"].Text()); };
  return {.priority_class = spec["priorityClassName"].String(),
          .runtime_class = spec["runtimeClassName"].String(),
          .has_priority = static_cast<bool>(spec["priority"]),
          .stored = IsStored(pod),
          .container_names = DecodeEach(spec["containers"], name),
          .init_container_names = DecodeEach(spec["initContainers"], name),
          .resize = PendingResize(pod["status"])};
}

}  // namespace plimsoll::kube
