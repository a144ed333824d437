#include "autoscaler/scaleup/pattern_filler.h"

#include <algorithm>

namespace plimsoll::autoscaler {

bool Holds(const Bin& bin, const std::vector<Item>& items, const std::vector<Lot>& pattern) {
  for (const Lot& lot : pattern) {
    if (lot.count > bin.most[lot.item]) return false;
  }
  for (size_t resource = 0; resource < bin.room.size(); ++resource) {
    int64_t room = bin.room[resource];
    for (const Lot& lot : pattern) {
      room -= items[lot.item].size[resource] * lot.count;
      if (room < 0) return false;
    }
  }
  return true;
}

void PatternFiller::Fill(const Bin& bin, const std::vector<Lot>& stock,
                         const std::vector<double>& values, std::vector<Lot>& pattern) {
  room_ = bin.room;
  per_unit_.resize(room_.size());
  choices_.clear();
  for (const Lot& lot : stock) {
    const int64_t most = std::min(lot.count, bin.most[lot.item]);
    if (most > 0)
      choices_.push_back({lot.item, items_[lot.item].size.data(), values[lot.item], most});
  }
  steps_ += std::ssize(stock);
  TopUp();
  while (Trade()) TopUp();

  pattern.clear();
  for (const Choice& choice : choices_) {
    if (choice.taken > 0) pattern.push_back({choice.item, choice.taken});
  }
}

inline bool PatternFiller::HasRoomFor(const Choice& choice) const {
  bool fits = choice.taken < choice.most;
  for (size_t resource = 0; resource < room_.size(); ++resource)
    fits &= choice.size[resource] <= room_[resource];
  return fits;
}

inline void PatternFiller::Take(Choice& choice, int64_t count) {
  choice.taken += count;
  for (size_t resource = 0; resource < room_.size(); ++resource)
    room_[resource] -= choice.size[resource] * count;
}

// Takes the item that is worth most for its share of the free room, until none fits. A resource
// weighs more as it runs short, so items that are heavy in the others come next.
void PatternFiller::TopUp() {
  fitting_.clear();
  for (Choice& choice : choices_) fitting_.push_back(&choice);
  while (true) {
    for (size_t resource = 0; resource < room_.size(); ++resource)
      per_unit_[resource] = 1 / static_cast<double>(std::max<int64_t>(room_[resource], 1));
    steps_ += std::ssize(fitting_);
    Choice* best = nullptr;
    double best_suitability = -1;
    size_t kept = 0;
    for (Choice* choice : fitting_) {
      if (!HasRoomFor(*choice)) continue;
      fitting_[kept++] = choice;
      double squares = 0;
      for (size_t resource = 0; resource < room_.size(); ++resource) {
        const double share = static_cast<double>(choice->size[resource]) * per_unit_[resource];
        squares += share * share;
      }
      const double suitability = choice->value * choice->value / squares;
      if (suitability <= best_suitability) continue;
      best = choice;
      best_suitability = suitability;
    }
    if (best == nullptr) return;
    fitting_.resize(kept);
    // A part of the room at a time, so that the mix can follow what is left.
    double share = 0;
    for (size_t resource = 0; resource < room_.size(); ++resource)
      share = std::max(share, static_cast<double>(best->size[resource]) * per_unit_[resource]);
    const auto left = static_cast<double>(best->most - best->taken);
    Take(*best, static_cast<int64_t>(std::clamp(1 / (3 * share), 1.0, left)));
  }
}

// Makes the exchange of one item for another that gains most. Returns whether there was any.
bool PatternFiller::Trade() {
  Choice* best_out = nullptr;
  Choice* best_in = nullptr;
  double best_gain = 0;
  for (Choice& out : choices_) {
    if (out.taken == 0) continue;
    steps_ += std::ssize(choices_) / 2;
    Take(out, -1);
    for (Choice& in : choices_) {
      if (in.value - out.value > best_gain && HasRoomFor(in)) {
        best_out = &out;
        best_in = &in;
        best_gain = in.value - out.value;
      }
    }
    Take(out, 1);
  }
  if (best_out == nullptr) return false;
  Take(*best_out, -1);
  Take(*best_in, 1);
  return true;
}

}  // namespace plimsoll::autoscaler
