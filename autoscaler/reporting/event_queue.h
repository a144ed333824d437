#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <optional>

#include "absl/container/flat_hash_map.h"
#include "absl/time/time.h"
#include "autoscaler/actuation/cluster.h"

namespace plimsoll::autoscaler {

// Chooses which events are sent, and in what order, in bounded memory. Not thread-safe.
class EventQueue {
 public:
  // For each of: decisions, events on objects, and both kinds of NotTriggerScaleUp.
  static constexpr size_t kCapacity = 1000;
  static constexpr absl::Duration kQuietTime = absl::Minutes(5);

  struct Item {
    Event event;
    absl::Time first;  // Shared by an event's repeats, and by no other event.
    absl::Time last;
    int32_t count = 1;
  };

  explicit EventQueue(bool keeps_duplicates) : keeps_duplicates_(keeps_duplicates) {}

  // An event that finds no room is forgotten, so that it has another chance when it recurs.
  void Push(Event event, absl::Time now);
  std::optional<Item> Pop();
  bool empty() const;

 private:
  struct Series {
    size_t message_hash = 0;
    absl::Time first, last;
    int32_t count = 0;
  };

  Series Recall(size_t key) const;
  void Remember(size_t key, const Series& series);

  bool keeps_duplicates_;
  std::array<std::deque<Item>, 4> ranks_;  // The most urgent first.
  absl::flat_hash_map<size_t, Series> recent_, older_;
  absl::Time newest_ = absl::InfinitePast();
};

}  // namespace plimsoll::autoscaler
