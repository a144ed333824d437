// A whole autoscaler for a rack of machines. It takes the flags of `plimsoll run`.
#include "plimsoll/loop/main.h"

#include <cerrno>
#include <fstream>

#include "../rack/rack.h"

namespace kube = plimsoll::kube;

// The file max-nodes, if there is one, says how many machines the power supply can feed.
absl::StatusOr<std::vector<kube::CapacityQuota>> PowerSupply() {
  std::ifstream file(example::RackFolder() / "max-nodes");
  if (!file && errno == ENOENT) return std::vector<kube::CapacityQuota>();
  int nodes = 0;
  if (!(file >> nodes) || nodes < 0) return absl::DataLossError("max-nodes must hold a count");
  return std::vector<kube::CapacityQuota>{
      {.meta = {.name = "power"}, .hard = {{"nodes", kube::Quantity::FromValue(nodes)}}}};
}

bool IsVirtual(const kube::Node& node) { return node.meta.labels.contains("example.com/virtual"); }

double PodsPerWatt(const plimsoll::autoscaler::Offer& offer) {
  const double watts = offer.group->name == "new" ? 250 : 400;
  return offer.pods / (watts * offer.nodes);
}

int main(int argc, char** argv) {
  example::Rack rack({{"old", 4}, {"new", 16}});
  return plimsoll::loop::Main(argc, argv,
                              {.provider = &rack,
                               .exclude_from_quotas = IsVirtual,
                               .expander = PodsPerWatt,
                               .quotas = PowerSupply});
}
