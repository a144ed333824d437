#pragma once

#include "kube/manifest/field.h"
#include "kube/manifest/inventory.h"

namespace plimsoll::kube {

Inventory::ScenarioSource DecodeScenario(Field object);

}  // namespace plimsoll::kube
