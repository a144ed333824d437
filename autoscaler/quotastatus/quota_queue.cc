#include "autoscaler/quotastatus/quota_queue.h"

#include <utility>

namespace plimsoll::autoscaler {

void QuotaQueue::Add(const std::string& name, Line line) {
  Item& item = items_[name];
  if (item.waiting == line || item.waiting == Line::kEvent) return;
  if (item.retry) retries_.erase({*item.retry, name});
  item.retry.reset();
  item.waiting = line;
  if (!item.taken) NamesIn(line).push_back(name);
}

std::optional<std::string> QuotaQueue::Take(absl::Time now) {
  while (!retries_.empty() && retries_.begin()->first <= now) {
    Add(retries_.extract(retries_.begin()).value().second, Line::kSweep);
  }
  for (size_t tries = 0; tries < lines_.size(); ++tries) {
    const Line line = std::exchange(next_, next_ == Line::kEvent ? Line::kSweep : Line::kEvent);
    if (std::optional<std::string> name = TakeFrom(line)) return name;
  }
  return std::nullopt;
}

std::optional<std::string> QuotaQueue::TakeFrom(Line line) {
  std::deque<std::string>& names = NamesIn(line);
  while (!names.empty()) {
    std::string name = std::move(names.front());
    names.pop_front();
    const auto found = items_.find(name);
    if (found == items_.end() || found->second.taken || found->second.waiting != line) continue;
    found->second.waiting.reset();
    found->second.taken = true;
    return name;
  }
  return std::nullopt;
}

void QuotaQueue::Finish(const std::string& name) {
  const std::optional<Line> again = items_[name].waiting;
  items_.erase(name);
  if (again) Add(name, *again);
}

void QuotaQueue::Retry(const std::string& name, absl::Time now) {
  Item& item = items_[name];
  const absl::Time due = now + item.delay.Next();
  item = {.delay = item.delay, .retry = due};
  retries_.emplace(due, name);
}

absl::Time QuotaQueue::NextRetry() const {
  return retries_.empty() ? absl::InfiniteFuture() : retries_.begin()->first;
}

}  // namespace plimsoll::autoscaler
