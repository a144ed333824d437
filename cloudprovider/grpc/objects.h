// Nodes and pods in Kubernetes' Protobuf encoding, as far as the plugin protocol uses them.
#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "plimsoll/kube/node.h"
#include "plimsoll/kube/pod.h"

namespace plimsoll::wire {
class Node;
}

namespace plimsoll::cloudprovider {

std::string EncodeNode(const kube::Node& node);

// Only its name, labels, annotations and containers' requests travel.
std::string EncodePod(const kube::Pod& pod);

// These apply no defaults. A failure is InvalidArgument, and names the field.
absl::StatusOr<kube::Node> ReadNode(const wire::Node& in);
absl::StatusOr<kube::Pod> DecodePod(const std::string& bytes);

}  // namespace plimsoll::cloudprovider
