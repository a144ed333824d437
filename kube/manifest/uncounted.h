// Names what would bring pods that the loaded objects do not account for.
#pragma once

#include <string_view>

#include "kube/document/field.h"
#include "kube/manifest/object_set.h"

namespace plimsoll::kube {

// Adds an object of a kind that is not read to `pod_makers`, if it looks like one. Never fails.
void NotePodMaker(Field object, std::string_view group, std::string_view kind, ObjectSet& all);

// Adds pod makers, suspended Jobs, gated pods and resizes that wait to `manifests.uncounted`.
void ListUncounted(ObjectSet& all);

}  // namespace plimsoll::kube
