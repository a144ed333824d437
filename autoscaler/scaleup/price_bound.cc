#include "autoscaler/scaleup/price_bound.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <tuple>
#include <utility>
#include <vector>

#include "autoscaler/scaleup/packing_lp.h"
#include "autoscaler/scheduling/filters.h"

namespace plimsoll::autoscaler {
namespace {

// These keep the bound to tens of milliseconds at worst. A pair is a demand and a node or group,
// and a match is such a pair that fits, with alike nodes counted once.
constexpr size_t kMostDemands = 100;
constexpr size_t kMostPairs = 50'000;
constexpr int64_t kMostMatches = 1500;
// A bound below this share of the price says only that something else binds.
constexpr double kLeastUsefulShare = 0.01;

// Keeps of a problem what bears on one node at a time. Leaving a rule out only lowers the bound.
class Relaxation {
 public:
  Relaxation(const PackingProblem& problem, const Purchase& purchase, Draft& draft)
      : problem_(problem), draft_(draft) {
    for (DemandId id = 0; id < problem.demands.size(); ++id) {
      const int64_t placed = std::ssize(problem.demands[id].pods) - std::ssize(purchase.left[id]);
      if (placed == 0) continue;
      shapes_.push_back(&problem.ShapeOf(id));
      items_.push_back({.count = placed});
      for (const Request& request : shapes_.back()->requests) {
        if (std::count(columns_.begin(), columns_.end(), request.column) == 0)
          columns_.push_back(request.column);
      }
    }
  }

  std::optional<double> Solve(double known_price) && {
    const size_t places = draft_.node_count() + problem_.model.groups.size();
    if (items_.size() > kMostDemands || items_.size() * places > kMostPairs) return std::nullopt;
    MeasureItems();
    AddRegisteredNodes();
    AddGroups();
    int64_t matches = 0;
    for (const Bin& bin : bins_)
      matches += std::ssize(bin.most) - std::count(bin.most.begin(), bin.most.end(), 0);
    if (matches > kMostMatches) return std::nullopt;
    const double least = LeastPackingPrice(items_, bins_, known_price);
    if (least < kLeastUsefulShare * known_price) return std::nullopt;
    return std::min(InWholeNodes(least), known_price);
  }

 private:
  void MeasureItems() {
    for (size_t item = 0; item < items_.size(); ++item) {
      items_[item].size.resize(columns_.size());
      for (const Request& request : shapes_[item]->requests) {
        const auto column = std::find(columns_.begin(), columns_.end(), request.column);
        items_[item].size[column - columns_.begin()] += request.amount;
      }
    }
  }

  bool IsOneToANode(const Shape& shape, NodeId node) const {
    const Topology& topology = draft_.snapshot().topology;
    const auto repels_itself = [&](CounterId counter) {
      return draft_.DomainOf(topology.counters[counter].key, node) != kNone &&
             std::count(shape.counted_by.begin(), shape.counted_by.end(), counter) > 0;
    };
    return !shape.ports_held.empty() ||
           std::any_of(shape.repelled_by.begin(), shape.repelled_by.end(), repels_itself);
  }

  Bin BinLike(NodeId node) const {
    Bin bin;
    for (const ColumnId column : columns_)
      bin.room.push_back(std::max<int64_t>(draft_.Free(column)[node], 0));
    for (size_t item = 0; item < items_.size(); ++item) {
      const Shape& shape = *shapes_[item];
      const int64_t room = HasRoom(draft_, shape, node) ? RoomFor(draft_, shape, node) : 0;
      bin.most.push_back(std::min(room, IsOneToANode(shape, node) ? 1 : items_[item].count));
    }
    // Room that the items could never use would only make alike nodes seem to differ.
    for (size_t resource = 0; resource < columns_.size(); ++resource) {
      int64_t usable = 0;
      for (size_t item = 0; item < items_.size(); ++item)
        usable +=
            std::min(bin.most[item] * items_[item].size[resource], bin.room[resource] - usable);
      bin.room[resource] = usable;
    }
    return bin;
  }

  // Bins that are alike become one.
  void Add(Bin bin, double price, int64_t count) {
    if (count == 0 || *std::max_element(bin.most.begin(), bin.most.end()) == 0) return;
    const auto [position, added] =
        positions_.try_emplace({bin.room, bin.most, price}, bins_.size());
    bin.price = price;
    if (added) bins_.push_back(std::move(bin));
    bins_[position->second].count += std::min<int64_t>(count, std::numeric_limits<int32_t>::max());
  }

  void AddRegisteredNodes() {
    for (NodeId node = 0; node < draft_.registered_count(); ++node) {
      if (problem_.model.TakesPods(node)) Add(BinLike(node), 0, 1);
    }
  }

  void AddGroups() {
    for (GroupId id = 0; id < problem_.model.groups.size(); ++id) {
      const ClusterModel::Group& group = problem_.model.groups[id];
      if (group.kind == kNone) continue;
      const Fork fork(draft_);
      const Bin bin = BinLike(draft_.AddNode(group.kind));
      Add(bin, 0, group.coming);
      Add(bin, group.spec->price_per_hour.value_or(0), problem_.Headroom(draft_, id));
    }
  }

  // Where all that can be bought has one price, every purchase costs a multiple of it.
  double InWholeNodes(double least) const {
    double each = 0;
    for (const Bin& bin : bins_) {
      if (bin.price == 0) continue;
      if (each != 0 && bin.price != each) return least;
      each = bin.price;
    }
    return std::ceil(least / each) * each;
  }

  const PackingProblem& problem_;
  Draft& draft_;
  std::vector<const Shape*> shapes_;  // By item.
  std::vector<ColumnId> columns_;     // By resource.
  std::vector<Item> items_;
  std::vector<Bin> bins_;
  std::map<std::tuple<std::vector<int64_t>, std::vector<int64_t>, double>, size_t> positions_;
};

}  // namespace

std::optional<double> PriceLowerBound(const PackingProblem& problem, const Purchase& purchase,
                                      Draft& draft) {
  const std::vector<ClusterModel::Group>& groups = problem.model.groups;
  // What a node of a group with variants holds and costs is not known until it comes.
  const auto unpriced = [](const ClusterModel::Group& group) {
    return group.kind != kNone && (!group.spec->price_per_hour || group.forecast);
  };
  double price = 0;
  for (const Purchase::Node& node : purchase.nodes) {
    if (!node.bought) continue;
    if (!groups[node.group].dearest.known) return std::nullopt;
    price += groups[node.group].spec->price_per_hour.value_or(0);
  }
  if (price == 0 || std::isinf(price) || std::any_of(groups.begin(), groups.end(), unpriced))
    return std::nullopt;
  return Relaxation(problem, purchase, draft).Solve(price);
}

}  // namespace plimsoll::autoscaler
