// Tells a change of a pod template from what controllers and admission did to its pods. No template
// here has been through Admission.
#pragma once

#include "kube/manifest/admission.h"
#include "plimsoll/kube/pod.h"

namespace plimsoll::kube {

// A pod or a pod template, with the rest of what its manifest says.
struct PodView {
  const Pod* pod;
  const AdmissionRequest* request;
};

// Whether the pods of two templates would be scheduled alike, their labels apart.
bool AreTemplatesAlike(PodView a, PodView b);

// Whether `running` may have come from the template. Admission adds to a pod, so what only the pod
// has is no difference. Nor, with `may_be_raised`, are larger requests.
bool MayComeFrom(PodView running, PodView pod_template, bool may_be_raised = false);

// Gives the template what admission added to `running`: sidecars and default requests, and if
// `made_from`, that pod's own template, is known, also tolerations and node selectors.
void AddWhatAdmissionAdded(PodView running, const PodView* made_from,
                           const AdmissionRequest& request, PodSpec& pod_template);

}  // namespace plimsoll::kube
