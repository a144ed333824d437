#include "autoscaler/reporting/event_queue.h"

#include <algorithm>
#include <utility>

#include "absl/hash/hash.h"

namespace plimsoll::autoscaler {
namespace {

constexpr size_t kSeriesPerGeneration = 20'000;
constexpr size_t kMaxMessageLength = 4096;

size_t RankOf(const Event& event) {
  return (event.reason == "NotTriggerScaleUp" ? 2 : 0) + (event.kind.empty() ? 0 : 1);
}

}  // namespace

void EventQueue::Push(Event event, absl::Time now) {
  std::deque<Item>& rank = ranks_[RankOf(event)];
  if (rank.size() >= kCapacity) return;
  if (event.message.size() > kMaxMessageLength)
    event.message = event.message.substr(0, kMaxMessageLength);

  const size_t message_hash = absl::HashOf(event.message);
  // Decisions all have one object, so it is their messages that tell them apart.
  const size_t key = absl::HashOf(event.kind, event.namespace_name, event.name, event.uid,
                                  event.reason, event.kind.empty() ? message_hash : 0);
  Series series = Recall(key);
  if (series.count > 0) {
    if (!keeps_duplicates_ && now - series.last < kQuietTime) return;
    // Repeats leave room for objects that have had no event yet.
    if (rank.size() >= kCapacity / 2) return;
  }
  if (series.count == 0 || series.message_hash != message_hash) {
    newest_ = std::max(now, newest_ + absl::Nanoseconds(1));
    series = {.message_hash = message_hash, .first = newest_};
  }
  series.last = std::max(now, series.first);
  ++series.count;
  Remember(key, series);
  rank.push_back({std::move(event), series.first, series.last, series.count});
}

std::optional<EventQueue::Item> EventQueue::Pop() {
  for (std::deque<Item>& rank : ranks_) {
    if (rank.empty()) continue;
    Item item = std::move(rank.front());
    rank.pop_front();
    return item;
  }
  return std::nullopt;
}

bool EventQueue::empty() const {
  return std::all_of(ranks_.begin(), ranks_.end(), [](const auto& rank) { return rank.empty(); });
}

EventQueue::Series EventQueue::Recall(size_t key) const {
  for (const auto* generation : {&recent_, &older_}) {
    if (const auto found = generation->find(key); found != generation->end()) return found->second;
  }
  return {};
}

void EventQueue::Remember(size_t key, const Series& series) {
  if (recent_.size() >= kSeriesPerGeneration) older_ = std::exchange(recent_, {});
  recent_[key] = series;
}

}  // namespace plimsoll::autoscaler
