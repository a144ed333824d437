// Volumes, claims and the objects that describe storage drivers.

#include <array>
#include <utility>

#include "base/text.h"
#include "kube/manifest/decode_parts.h"
#include "kube/manifest/kinds.h"

namespace plimsoll::kube {
namespace {

// A volume plugin that was built into Kubernetes, and the CSI driver that now serves its disks.
struct InTreePlugin {
  std::string_view source;
  std::string_view handle;
  std::string_view provisioner;
  std::string_view driver;
};

constexpr std::array<InTreePlugin, 4> kInTreePlugins = {{
    {"awsElasticBlockStore", "volumeID", "kubernetes.io/aws-ebs", "ebs.csi.aws.com"},
    {"gcePersistentDisk", "pdName", "kubernetes.io/gce-pd", "pd.csi.storage.gke.io"},
    {"azureDisk", "diskURI", "kubernetes.io/azure-disk", "disk.csi.azure.com"},
    {"cinder", "volumeID", "kubernetes.io/cinder", "cinder.csi.openstack.org"},
}};

// As in Kubernetes, the beta annotation outranks the field.
std::optional<std::string> DecodeClassName(Field object) {
  const Field beta = object["metadata"]["annotations"]["volume.beta.kubernetes.io/storage-class"];
  if (const Field misnamed = object["spec"]["storageClass"]) {
    misnamed.Invalid("unknown field" + DidYouMean("storageClassName"));
  }
  const Field name = beta ? beta : object["spec"]["storageClassName"];
  return name ? std::optional(name.String()) : std::nullopt;
}

PersistentVolumeClaim DecodeClaimBody(Field object, ObjectMeta meta) {
  const Field spec = object["spec"];
  spec.RejectMisspelt({"storageClassName", "volumeName", "volumeMode", "accessModes"});
  PersistentVolumeClaim claim{
      .meta = std::move(meta),
      .storage_class = DecodeClassName(object),
      .volume_name = spec["volumeName"].String(),
      .lost = object["status"]["phase"].Text() == "Lost",
      .size = spec["resources"]["requests"]["storage"].Amount().value_or(Quantity()),
      .to_be_created = !IsStored(object) && !object["status"]["phase"]};
  for (const Field mode : spec["accessModes"].Items()) {
    const std::string_view text = mode.TextUnlessMisspelt(
        {"ReadWriteOnce", "ReadWriteOncePod", "ReadWriteMany", "ReadOnlyMany"});
    if (text == "ReadWriteOncePod") claim.single_pod = true;
  }
  return claim;
}

NodeSelectorTerm DecodeTopology(Field topology) {
  topology.RejectUnknown({"matchLabelExpressions"});
  return {.labels = {DecodeEach(topology["matchLabelExpressions"], [](Field expression) {
            expression.RejectMisspelt({"key", "values"});
            return Requirement{expression["key"].Required().String(), Requirement::Operator::kIn,
                               DecodeStrings(expression["values"])};
          })}};
}

}  // namespace

PersistentVolume DecodeVolume(Field object) {
  const Field spec = object["spec"];
  spec.RejectMisspelt({"storageClassName", "nodeAffinity", "csi", "iscsi", "claimRef"});
  spec["nodeAffinity"].RejectUnknown({"required"});
  spec["csi"].RejectMisspelt({"driver", "volumeHandle"});
  spec["claimRef"].RejectMisspelt({"name", "namespace"});
  const std::string_view phase = object["status"]["phase"].Text();
  PersistentVolume volume{.meta = DecodeMeta(object),
                          .storage_class = DecodeClassName(object).value_or(""),
                          .node_affinity = DecodeNodeSelector(spec["nodeAffinity"]["required"]),
                          .csi_driver = spec["csi"]["driver"].String(),
                          .csi_handle = spec["csi"]["volumeHandle"].String(),
                          .claim_uid = spec["claimRef"]["uid"].String(),
                          .released = phase == "Released" || phase == "Failed",
                          .host_path = static_cast<bool>(spec["hostPath"])};
  for (const InTreePlugin& plugin : kInTreePlugins) {
    if (const Field source = spec[plugin.source]) {
      volume.csi_driver = plugin.driver;
      volume.csi_handle = source[plugin.handle].Text();
    }
  }
  if (const Field claim = spec["claimRef"]; claim["name"]) {
    const Field scope = claim["namespace"];
    volume.claim = (scope ? scope.String() : std::string(object.DefaultNamespace())) + '/' +
                   claim["name"].String();
  }
  return volume;
}

PersistentVolumeClaim DecodeClaim(Field object) {
  return DecodeClaimBody(object, DecodeNamespacedMeta(object));
}

std::vector<PersistentVolumeClaim> DecodeEphemeralClaims(Field pod, const std::string& scope) {
  std::vector<PersistentVolumeClaim> claims;
  for (const Field volume : pod["spec"]["volumes"].Items()) {
    if (const Field ephemeral = volume["ephemeral"]) {
      claims.push_back(DecodeClaimBody(ephemeral["volumeClaimTemplate"],
                                       {.name = volume["name"].String(), .namespace_name = scope}));
    }
  }
  return claims;
}

StorageClass DecodeStorageClass(Field object) {
  object.RejectMisspelt({"provisioner", "volumeBindingMode", "allowedTopologies"});
  StorageClass storage{.meta = DecodeMeta(object),
                       .provisioner = object["provisioner"].String(),
                       .wait_for_first_consumer = object["volumeBindingMode"].OneOf(
                                                      {"Immediate", "WaitForFirstConsumer"}) == 1};
  for (const InTreePlugin& plugin : kInTreePlugins) {
    if (storage.provisioner == plugin.provisioner) storage.provisioner = plugin.driver;
  }
  NodeSelector topologies = DecodeEach(object["allowedTopologies"], DecodeTopology);
  if (!topologies.empty()) storage.allowed_topologies = std::move(topologies);
  return storage;
}

CsiNode DecodeCsiNode(Field object) {
  CsiNode node{.meta = DecodeMeta(object)};
  object["spec"].RejectMisspelt({"drivers"});
  for (const Field driver : object["spec"]["drivers"].Items()) {
    driver.RejectMisspelt({"name", "allocatable"});
    driver["allocatable"].RejectMisspelt({"count"});
    if (const std::optional<int32_t> limit = driver["allocatable"]["count"].Int32(0)) {
      node.volume_limits[driver["name"].Required().String()] = *limit;
    }
  }
  return node;
}

CsiDriver DecodeCsiDriver(Field object) {
  object["spec"].RejectMisspelt({"storageCapacity"});
  return {.meta = DecodeMeta(object), .storage_capacity = object["spec"]["storageCapacity"].Bool()};
}

CsiStorageCapacity DecodeStorageCapacity(Field object) {
  object.RejectMisspelt({"storageClassName", "nodeTopology", "capacity", "maximumVolumeSize"});
  const Field largest = object["maximumVolumeSize"];
  return {.meta = DecodeNamespacedMeta(object),
          .storage_class = object["storageClassName"].String(),
          .nodes = DecodeSelector(object["nodeTopology"]),
          .largest = (largest ? largest : object["capacity"]).Amount()};
}

VolumeAttachment DecodeVolumeAttachment(Field object) {
  const Field spec = object["spec"];
  spec.RejectMisspelt({"nodeName", "source"});
  spec["source"].RejectMisspelt({"persistentVolumeName"});
  return {.meta = DecodeMeta(object),
          .node_name = spec["nodeName"].String(),
          .volume_name = spec["source"]["persistentVolumeName"].String()};
}

}  // namespace plimsoll::kube
