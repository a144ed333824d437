#include "autoscaler/reporting/status_writer.h"

#include <nlohmann/json.hpp>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "autoscaler/reporting/log.h"
#include "kube/client/encode.h"

namespace plimsoll::autoscaler {
namespace {

using Json = nlohmann::json;

constexpr absl::Duration kRefreshPeriod = absl::Seconds(50);
constexpr absl::Duration kRetryPause = absl::Seconds(5);
constexpr absl::Duration kBriefWait = absl::Seconds(1);
constexpr char kLastUpdated[] = "cluster-autoscaler.kubernetes.io/last-updated";

}  // namespace

StatusWriter::StatusWriter(kube::Client& client, std::string namespace_name, std::string name)
    : client_(client),
      namespace_name_(std::move(namespace_name)),
      name_(std::move(name)),
      collection_path_(
          absl::StrCat("/api/v1/namespaces/", kube::Escape(namespace_name_), "/configmaps")),
      path_(absl::StrCat(collection_path_, "/", kube::Escape(name_))),
      thread_([this] { Run(); }) {}

StatusWriter::~StatusWriter() { Stop(); }

void StatusWriter::Publish(const LoopStatus& status) {
  const std::lock_guard lock(mutex_);
  changed_ |= text_.Update(status) || paused_;
  paused_ = false;
  wake_.notify_all();
}

void StatusWriter::SetMessage(std::vector<std::string> lines) {
  const std::lock_guard lock(mutex_);
  const bool has_message = !lines.empty();
  if (text_.SetMessage(std::move(lines)) || has_message) changed_ = message_is_due_ = true;
  wake_.notify_all();
}

void StatusWriter::Pause() {
  const std::lock_guard lock(mutex_);
  paused_ = true;
  message_is_due_ = false;
}

kube::ObjectMeta StatusWriter::Identity() {
  std::unique_lock lock(mutex_);
  wake_.wait_for(lock, absl::ToChronoSeconds(kBriefWait), [this] { return tried_; });
  kube::ObjectMeta meta;
  meta.namespace_name = namespace_name_;
  meta.name = name_;
  meta.uid = uid_;
  return meta;
}

void StatusWriter::Withdraw() {
  Stop();
  const absl::StatusOr<std::string> deleted = client_.Send(
      {.method = "DELETE", .path = path_, .timeout = kBriefWait, .follows_retry_after = false});
  if (!absl::IsNotFound(deleted.status()))
    OutcomeLog("deleting the status ConfigMap").Note(deleted.status());
}

void StatusWriter::Stop() {
  {
    const std::lock_guard lock(mutex_);
    if (std::exchange(stopping_, true)) return;
    wake_.notify_all();
  }
  client_.Cancel(kube::Lane::kStatus);
  thread_.join();
}

void StatusWriter::Run() {
  OutcomeLog log("writing the status ConfigMap");
  bool failed = false;
  while (const std::optional<StatusText> text = Next(failed)) {
    const absl::StatusOr<std::string> uid = Write(*text);
    failed = !uid.ok();
    if (!absl::IsCancelled(uid.status())) log.Note(uid.status());
    const std::lock_guard lock(mutex_);
    tried_ = true;
    if (uid.ok()) uid_ = *uid;
    if (uid.ok() && !changed_) message_is_due_ = false;
    wake_.notify_all();
  }
}

std::optional<StatusText> StatusWriter::Next(bool failed) {
  const auto woken = [&] { return stopping_ || (changed_ && !failed); };
  std::unique_lock lock(mutex_);
  wake_.wait_for(lock, absl::ToChronoSeconds(failed ? kRetryPause : kRefreshPeriod), woken);
  wake_.wait(lock, [this] { return stopping_ || !paused_ || message_is_due_; });
  if (stopping_) return std::nullopt;
  changed_ = false;
  return text_;
}

absl::StatusOr<std::string> StatusWriter::Write(const StatusText& text) try {
  const absl::StatusOr<std::string> stored =
      client_.Send({.path = path_, .lane = kube::Lane::kStatus});
  if (!stored.ok() && !absl::IsNotFound(stored.status())) return stored.status();
  Json map = {{"apiVersion", "v1"},
              {"kind", "ConfigMap"},
              {"metadata", {{"namespace", namespace_name_}, {"name", name_}}}};
  if (stored.ok()) map = Json::parse(*stored);
  const absl::Time now = absl::Now();
  map["metadata"]["annotations"][kLastUpdated] = StatusText::FormatTime(now);
  map["data"]["status"] = text.ToYaml(now);
  const absl::StatusOr<std::string> written =
      client_.Send({.method = stored.ok() ? "PUT" : "POST",
                    .path = stored.ok() ? path_ : collection_path_,
                    .body = kube::Dump(map),
                    .lane = kube::Lane::kStatus});
  if (!written.ok()) return written.status();
  return Json::parse(*written).at("metadata").value("uid", "");
} catch (const Json::exception& error) {
  return absl::InternalError(absl::StrCat("the answer is not a ConfigMap: ", error.what()));
}

}  // namespace plimsoll::autoscaler
