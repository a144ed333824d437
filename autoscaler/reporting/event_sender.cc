#include "autoscaler/reporting/event_sender.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "autoscaler/reporting/log.h"
#include "base/retry_delay.h"
#include "kube/client/encode.h"
#include "kube/well_known.h"

namespace plimsoll::autoscaler {
namespace {

using Json = nlohmann::json;

constexpr int kMaxTries = 12;

std::string NameOf(const EventQueue::Item& item) {
  constexpr size_t kMaxStem = 253 - 17;  // Leaves room for the suffix.
  std::string stem = item.event.name.substr(0, kMaxStem);
  stem.erase(stem.find_last_not_of(".-") + 1);
  return absl::StrCat(stem, ".", absl::Hex(absl::ToUnixNanos(item.first)));
}

absl::Status Write(kube::Client& client, const EventQueue::Item& item) {
  const Event& event = item.event;
  const std::string home = event.namespace_name.empty() ? "default" : event.namespace_name;
  const std::string path = absl::StrCat("/api/v1/namespaces/", kube::Escape(home), "/events");
  Json body = {{"count", item.count},
               {"lastTimestamp", kube::Timestamp(item.last)},
               {"message", event.message}};
  if (item.count > 1) {
    const absl::StatusOr<std::string> patched =
        client.Send({.method = "PATCH",
                     .path = absl::StrCat(path, "/", kube::Escape(NameOf(item))),
                     .body = kube::Dump(body),
                     .content_type = "application/merge-patch+json",
                     .lane = kube::Lane::kEvents});
    if (!absl::IsNotFound(patched.status())) return patched.status();
  }
  body["apiVersion"] = "v1";
  body["kind"] = "Event";
  body["metadata"] = {{"name", NameOf(item)}, {"namespace", home}};
  body["involvedObject"] = {
      {"apiVersion", event.kind == "CapacityBuffer" ? kube::kBufferApiVersion : "v1"},
      {"kind", event.kind},
      {"namespace", event.namespace_name},
      {"name", event.name},
      {"uid", event.uid}};
  body["reason"] = event.reason;
  body["type"] = event.warning ? "Warning" : "Normal";
  body["source"]["component"] = body["reportingComponent"] = "cluster-autoscaler";
  body["firstTimestamp"] = kube::Timestamp(item.first);
  const absl::StatusOr<std::string> posted = client.Send(
      {.method = "POST", .path = path, .body = kube::Dump(body), .lane = kube::Lane::kEvents});
  // A conflict means that an earlier try arrived, and only its answer was lost.
  return absl::IsAborted(posted.status()) ? absl::OkStatus() : posted.status();
}

}  // namespace

EventSender::EventSender(kube::Client& client, bool keeps_duplicates,
                         std::function<kube::ObjectMeta()> status_map)
    : client_(client),
      status_map_(std::move(status_map)),
      queue_(keeps_duplicates),
      thread_([this] { Run(); }) {}

EventSender::~EventSender() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
    changed_.notify_all();
  }
  client_.Cancel(kube::Lane::kEvents);
  thread_.join();
}

void EventSender::Record(Event event) {
  const std::lock_guard lock(mutex_);
  queue_.Push(std::move(event), absl::Now());
  changed_.notify_all();
}

void EventSender::Flush(absl::Duration timeout) {
  const auto idle = [this] { return !sending_ && queue_.empty(); };
  std::unique_lock lock(mutex_);
  changed_.wait_for(lock, absl::ToChronoMilliseconds(timeout), idle);
}

void EventSender::Run() {
  OutcomeLog log("writing events");
  absl::StatusCode last_code = absl::StatusCode::kOk;
  while (std::optional<EventQueue::Item> item = Next()) {
    if (Event& event = item->event; event.kind.empty()) {
      const kube::ObjectMeta map = status_map_();
      event.kind = "ConfigMap";
      event.namespace_name = map.namespace_name;
      event.name = map.name;
      event.uid = map.uid;
    }
    const absl::Status outcome = Deliver(*item);
    // Each failure names another event, so only a new kind of failure is news.
    if (!absl::IsCancelled(outcome) && std::exchange(last_code, outcome.code()) != outcome.code())
      log.Note(outcome);
  }
}

std::optional<EventQueue::Item> EventSender::Next() {
  const auto woken = [this] { return stopping_ || !queue_.empty(); };
  std::unique_lock lock(mutex_);
  sending_ = false;
  changed_.notify_all();
  changed_.wait(lock, woken);
  if (stopping_) return std::nullopt;
  sending_ = true;
  return queue_.Pop();
}

absl::Status EventSender::Deliver(const EventQueue::Item& item) {
  RetryDelay delay(absl::Milliseconds(100), absl::Seconds(10));
  for (int tries = 1;; ++tries) {
    absl::Status outcome = Write(client_, item);
    const bool unanswered = absl::IsUnavailable(outcome) || absl::IsDeadlineExceeded(outcome);
    if (!unanswered || tries == kMaxTries) return outcome;
    std::unique_lock lock(mutex_);
    if (changed_.wait_for(lock, absl::ToChronoMilliseconds(delay.Next()),
                          [this] { return stopping_; }))
      return outcome;
  }
}

}  // namespace plimsoll::autoscaler
