#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <optional>
#include <thread>

#include "autoscaler/reporting/event_queue.h"
#include "kube/client/client.h"

namespace plimsoll::autoscaler {

// Writes events to the API server from a thread of its own. Thread-safe.
class EventSender {
 public:
  // `status_map` names the ConfigMap that decisions are recorded on.
  EventSender(kube::Client& client, bool keeps_duplicates,
              std::function<kube::ObjectMeta()> status_map);
  // Cancels the client's lane for events.
  ~EventSender();

  void Record(Event event);
  // Returns once nothing is left to send, or after `timeout`.
  void Flush(absl::Duration timeout);

 private:
  void Run();
  std::optional<EventQueue::Item> Next();
  absl::Status Deliver(const EventQueue::Item& item);

  kube::Client& client_;
  const std::function<kube::ObjectMeta()> status_map_;
  std::mutex mutex_;
  std::condition_variable changed_;
  EventQueue queue_;
  bool sending_ = false;
  bool stopping_ = false;
  std::thread thread_;
};

}  // namespace plimsoll::autoscaler
