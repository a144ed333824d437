#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "plimsoll/kube/metadata.h"
#include "plimsoll/kube/pod.h"

namespace plimsoll::kube {

struct PersistentVolume {
  ObjectMeta meta;
  std::string storage_class;
  std::optional<NodeSelector> node_affinity;
  std::string csi_driver;  // Empty unless a CSI driver serves it.
  std::string csi_handle;
  std::string claim;      // NAMESPACE/NAME of the claim that it is bound to or reserved for.
  std::string claim_uid;  // Empty if it is reserved for any claim of that name.
  bool released = false;  // Its claim was deleted.
  bool host_path = false;
};

struct PersistentVolumeClaim {
  ObjectMeta meta;
  std::optional<std::string> storage_class;  // Absent means the default class.
  std::string volume_name;
  bool single_pod = false;  // ReadWriteOncePod.
  bool lost = false;
  Quantity size;
  bool to_be_created = false;  // No controller has seen it yet, so it may be bound in a moment.
};

struct StorageClass {
  ObjectMeta meta;
  std::string provisioner;
  bool wait_for_first_consumer = false;
  std::optional<NodeSelector> allowed_topologies;
};

// Named after its node.
struct CsiNode {
  ObjectMeta meta;
  std::map<std::string, int32_t> volume_limits;  // By driver, for those that have a limit.
};

struct CsiDriver {
  ObjectMeta meta;
  bool storage_capacity = false;
};

// How large a volume a driver can make for some nodes.
struct CsiStorageCapacity {
  ObjectMeta meta;
  std::string storage_class;
  std::optional<Selector> nodes;    // Absent matches none.
  std::optional<Quantity> largest;  // maximumVolumeSize, or else capacity.
};

struct VolumeAttachment {
  ObjectMeta meta;
  std::string node_name;
  std::string volume_name;
};

}  // namespace plimsoll::kube
