// A plugin's template node, and a pod as a plugin is sent it.

#include <string>

#include "cloudprovider/grpc/limits.h"
#include "cloudprovider/grpc/objects.h"
#include "plimsoll/proto/kube.pb.h"
#include "tests/fuzz/harness.h"

namespace plimsoll::fuzz {
namespace {

absl::StatusOr<kube::Node> DecodeNode(const std::string& bytes) {
  wire::Node encoded;
  const absl::Status status = cloudprovider::DecodeWithinLimits(bytes, encoded).status();
  if (!status.ok()) return absl::InvalidArgumentError(status.message());
  return cloudprovider::ReadNode(encoded);
}

}  // namespace

void FuzzTemplateNode(std::string_view input) {
  const std::string bytes(input);
  if (const absl::StatusOr<kube::Node> node = DecodeNode(bytes); node.ok()) {
    const absl::StatusOr<kube::Node> again = DecodeNode(cloudprovider::EncodeNode(*node));
    Expect(again.ok() && *again == *node, "an encoded node reads back");
    for (const kube::ResourceList* list : {&node->capacity, &node->allocatable}) {
      for (const auto& [name, amount] : *list)
        Expect(!amount.IsNegative(), "a node frees no quota");
    }
  } else {
    ExpectRefusal(node.status(), absl::StatusCode::kInvalidArgument);
  }

  const absl::StatusOr<kube::Pod> pod = cloudprovider::DecodePod(bytes);
  if (!pod.ok()) return ExpectRefusal(pod.status(), absl::StatusCode::kInvalidArgument);
  const absl::StatusOr<kube::Pod> again = cloudprovider::DecodePod(cloudprovider::EncodePod(*pod));
  Expect(again.ok() && *again == *pod, "an encoded pod reads back");
}

}  // namespace plimsoll::fuzz
