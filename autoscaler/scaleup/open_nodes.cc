#include "autoscaler/scaleup/open_nodes.h"

#include "autoscaler/scheduling/filters.h"

namespace plimsoll::autoscaler {

OpenNodes::OpenNodes(const Market& market, std::vector<std::vector<PodId>>& waiting, Draft& draft)
    : market_(market), waiting_(waiting), draft_(draft), progress_(waiting.size()) {}

void OpenNodes::Forget() { progress_.assign(waiting_.size(), {}); }

int64_t OpenNodes::Context(const Shape& shape) const {
  int64_t pods = 0;
  for (const SpreadRule& rule : shape.spread) pods += draft_.Counts(rule.counter).total();
  for (const CounterId counter : shape.drawn_to) pods += draft_.Counts(counter).total();
  return pods;
}

bool OpenNodes::FillNode(DemandId demand, NodeId node) {
  const Shape& shape = market_.ShapeOf(demand);
  std::vector<PodId>& pods = waiting_[demand];
  for (++steps_; !pods.empty() && Fits(draft_, shape, node); ++steps_) {
    draft_.Place(pods.back(), node);
    pods.pop_back();
  }
  return HasRoom(draft_, shape, node);
}

void OpenNodes::Fill(DemandId demand) {
  const Shape& shape = market_.ShapeOf(demand);
  const std::vector<PodId>& pods = waiting_[demand];
  if (!shape.takes_room) return;
  Progress& progress = progress_[demand];
  for (; !pods.empty() && progress.next < draft_.node_count(); ++progress.next) {
    const NodeId node = progress.next;
    if (draft_.IsRemoved(node) || !HasRoom(draft_, shape, node)) continue;
    if (node < draft_.registered_count() && !market_.scene.TakesPods(node)) continue;
    if (FillNode(demand, node) && shape.DependsOnOrder()) progress.blocked.push_back(node);
  }
  while (!pods.empty() && progress.blocked_at != Context(shape)) {
    progress.blocked_at = Context(shape);
    std::erase_if(progress.blocked, [&](NodeId node) { return !FillNode(demand, node); });
  }
}

}  // namespace plimsoll::autoscaler
