#include "autoscaler/groups/dead_nodes.h"

#include <zlib.h>

#include <algorithm>
#include <utility>

namespace plimsoll::autoscaler {
namespace {

// It is stored, so it must be the same in every process and release.
int64_t HashOf(const kube::Node& node) {
  uLong hash = 0;
  for (const std::string* text : {&node.meta.name, &node.provider_id})
    hash = crc32_z(hash, reinterpret_cast<const Bytef*>(text->data()), text->size());
  return static_cast<int64_t>(hash);
}

}  // namespace

void DeadNodes::Update(Joined& joined, absl::FunctionRef<bool(const kube::Node&)> may_be_alive) {
  std::vector<int64_t> once_listed;
  for (const Membership& members : joined.groups) {
    for (const kube::Node* node : members.nodes) once_listed.push_back(HashOf(*node));
  }
  names_.clear();
  std::erase_if(joined.unlisted, [&](const kube::Node* node) {
    const int64_t hash = HashOf(*node);
    if (!std::binary_search(once_listed_.begin(), once_listed_.end(), hash)) return false;
    once_listed.push_back(hash);
    return !node->ready && !may_be_alive(*node) && names_.insert(node->meta.name).second;
  });
  std::sort(once_listed.begin(), once_listed.end());
  once_listed_ = std::move(once_listed);
}

void DeadNodes::Restore(const std::vector<int64_t>& once_listed) {
  once_listed_.insert(once_listed_.end(), once_listed.begin(), once_listed.end());
  std::sort(once_listed_.begin(), once_listed_.end());
}

}  // namespace plimsoll::autoscaler
