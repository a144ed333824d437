#pragma once

#include "kube/document/field.h"
#include "kube/manifest/object_set.h"

namespace plimsoll::kube {

ObjectSet::ScenarioSource DecodeScenario(Field object);

}  // namespace plimsoll::kube
