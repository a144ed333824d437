#include "autoscaler/simulation/pod_copy.h"

#include "absl/strings/str_cat.h"
#include "kube/workload_pods.h"

namespace plimsoll::autoscaler::simulation {

using Kind = kube::Volume::Kind;

std::string ClaimKey(const kube::Pod& pod, const kube::Volume& volume) {
  if (volume.kind == Kind::kEphemeral) return absl::StrCat(KeyOf(pod), "-", volume.name);
  if (volume.kind == Kind::kClaim) return absl::StrCat(pod.meta.namespace_name, "/", volume.source);
  return "";
}

NewPod CopyPod(const kube::Pod& model, const std::string& name, const Store& store) {
  NewPod made = {{.meta = model.meta, .spec = model.spec}};
  made.pod.meta.name = name;
  made.pod.meta.deleted.reset();
  made.pod.spec.resource_claims = kube::AsWritten(model.spec.resource_claims);
  for (kube::Volume& volume : made.pod.spec.volumes) {
    const kube::PersistentVolumeClaim* old = store.claims.Find(ClaimKey(model, volume));
    if (old == nullptr) continue;
    kube::PersistentVolumeClaim claim = {.meta = {.namespace_name = model.meta.namespace_name},
                                         .storage_class = old->storage_class,
                                         .single_pod = old->single_pod,
                                         .size = old->size,
                                         .to_be_created = true};
    if (volume.kind == Kind::kEphemeral) {
      claim.meta.name = absl::StrCat(name, "-", volume.name);
    } else if (volume.source == absl::StrCat(volume.name, "-", model.meta.name)) {
      claim.meta.name = volume.source = absl::StrCat(volume.name, "-", name);
    } else {
      continue;
    }
    made.claims.push_back(std::move(claim));
  }
  return made;
}

}  // namespace plimsoll::autoscaler::simulation
