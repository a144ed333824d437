#pragma once

#include <memory>
#include <string>

#include "autoscaler/reporting/reporter.h"

namespace plimsoll::autoscaler {

// Cluster Autoscaler's metrics, and those of quotas. Thread-safe.
class Metrics {
 public:
  explicit Metrics(const ReporterOptions& options);
  ~Metrics();

  // Nodes are counted when their cycle ends, since its status tells their GPU type.
  void Count(const Event& event);
  void NoteCycle(const absl::Status& outcome, absl::Duration took, const LoopStatus* status);
  // Drops the loop's gauges, which would stay as they are beside the next leader's.
  void StandBy();

  // In Prometheus' text format.
  std::string Scrape() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace plimsoll::autoscaler
