#pragma once

#include "autoscaler/control/census.h"
#include "autoscaler/control/inventory.h"
#include "autoscaler/control/janitor.h"
#include "autoscaler/control/ledger.h"
#include "autoscaler/control/setbacks.h"
#include "autoscaler/control/turn.h"

namespace plimsoll::autoscaler {

// What decides where each group stands.
struct Evidence {
  const Inventory& inventory;
  const Ledger& ledger;
  const Janitor& janitor;
  const Setbacks& setbacks;
  const HealthOptions& health;
};

// Sets the state's groups: what each is charged, unresolved requests included, and why it may not
// grow. `turn` is over that state.
Census SetGroups(const Evidence& evidence, ClusterState& state, Turn& turn);

}  // namespace plimsoll::autoscaler
