#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "absl/status/status.h"
#include "autoscaler/simulation/store.h"
#include "kube/selector_index.h"

namespace plimsoll::autoscaler::simulation {

// The disruption controller, and the API server's check of an eviction. A status that came with
// the input stands until the PDB's pods change.
class PdbController {
 public:
  using Ids = std::vector<size_t>;  // Positions in Objects::budgets.
  struct Tally {
    int64_t expected = 0;
    int64_t healthy = 0;

    bool operator==(const Tally&) const = default;
  };

  explicit PdbController(Store& store) : store_(store) {}

  // Reads the PDBs afresh. Every pod must then be counted, and Trust called.
  void Reset();
  void Trust();

  Ids Covering(const kube::Pod& pod) const {
    return selectors_.Matching(pod.meta.namespace_name, pod.meta.labels);
  }
  void Count(const Ids& pdbs, Tally change);
  void UpdateStatuses();

  // Takes from its PDB what evicting a running pod costs, or says why it may not go.
  absl::Status AdmitEviction(const Ids& pdbs, const kube::Pod& pod);

 private:
  struct Account {
    Tally now;
    std::optional<Tally> in_status;
  };

  Store& store_;
  kube::SelectorIndex selectors_;
  std::vector<Account> accounts_;
  std::vector<size_t> touched_;
};

}  // namespace plimsoll::autoscaler::simulation
