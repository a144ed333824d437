#include "autoscaler/reporting/reporter.h"

#include <mutex>
#include <set>
#include <utility>

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "autoscaler/reporting/event_sender.h"
#include "autoscaler/reporting/health.h"
#include "autoscaler/reporting/http_server.h"
#include "autoscaler/reporting/log.h"
#include "autoscaler/reporting/metrics.h"
#include "autoscaler/reporting/status_writer.h"

namespace plimsoll::autoscaler {
namespace {

void LogEvent(const Event& event) {
  if (event.kind.empty()) {
    return Log(event.warning ? Severity::kWarning : Severity::kInfo,
               absl::StrCat(event.reason, ": ", event.message));
  }
  Log(event.always_logged ? Severity::kInfo : Severity::kDebug,
      absl::StrCat(event.reason, ": ", event.kind, " ", event.namespace_name,
                   event.namespace_name.empty() ? "" : "/", event.name, ": ", event.message));
}

Event EventFor(const MissingRule& rule) {
  return {.reason = "MissingRBACRule", .message = rule.ToString(), .warning = true};
}

bool Has(const std::vector<MissingRule>& rules, const std::string& text) {
  return absl::c_any_of(rules, [&](const MissingRule& rule) { return rule.text == text; });
}

class LiveReporter final : public Reporter {
 public:
  LiveReporter(kube::Client& client, ReporterOptions options)
      : client_(client), options_(std::move(options)), metrics_(options_), health_(options_) {}

  absl::Status Serve() {
    const auto metrics = [this] {
      return HttpServer::Page{200, metrics_.Scrape(), "text/plain; version=0.0.4; charset=utf-8"};
    };
    absl::StatusOr<std::unique_ptr<HttpServer>> server = HttpServer::Start(
        options_.address,
        {{"/metrics", metrics}, {"/health-check", [this] { return HealthPage(); }}});
    if (!server.ok()) return server.status();
    server_ = *std::move(server);
    Log(Severity::kInfo, "serving metrics on " + server_->address());
    return absl::OkStatus();
  }

  void StartLeading() override {
    const std::lock_guard lock(mutex_);
    health_.StartLeading(absl::Now());
    leading_ = true;
    if (options_.dry_run) return;
    StartWriters();
    WriteMissingRules();
  }

  void StandBy() override {
    metrics_.StandBy();
    const std::lock_guard lock(mutex_);
    health_.StopLeading();
    leading_ = false;
    WriteAsStandby();
  }

  void Record(Event event) override {
    LogEvent(event);
    metrics_.Count(event);
    const std::lock_guard lock(mutex_);
    // Without the ConfigMap, a decision has no object to be recorded on.
    if (events_ != nullptr && (status_ != nullptr || !event.kind.empty()))
      events_->Record(std::move(event));
  }

  void NoteCycle(const absl::Status& outcome, absl::Duration took,
                 const LoopStatus* status) override {
    metrics_.NoteCycle(outcome, took, status);
    const std::lock_guard lock(mutex_);
    cycles_.Note(outcome);
    // Standing still for unready nodes is the loop's job, and a restart would not help.
    health_.NoteCycle(outcome.ok() || (status != nullptr && !status->healthy), absl::Now());
    if (status != nullptr && status_ != nullptr) status_->Publish(*status);
  }

  void NoteMissingRules(std::vector<MissingRule> rules) override {
    const std::lock_guard lock(mutex_);
    if (rules == missing_) return;
    for (const MissingRule& rule : rules) {
      if (!Has(missing_, rule.text)) LogEvent(EventFor(rule));
    }
    for (const MissingRule& rule : missing_) {
      if (Has(rules, rule.text)) continue;
      Log(Severity::kInfo, "no longer refused: " + rule.ToString());
      recorded_rules_.erase(rule.text);
    }
    missing_ = std::move(rules);
    leading_ ? WriteMissingRules() : WriteAsStandby();
  }

  void StopLeading() override {
    std::unique_ptr<StatusWriter> status;
    std::unique_ptr<EventSender> events;
    {
      const std::lock_guard lock(mutex_);
      health_.StopLeading();
      status = std::move(status_);
      events = std::move(events_);
    }
    if (events != nullptr) events->Flush(absl::Seconds(1));
    events.reset();
    if (status != nullptr) status->Withdraw();
  }

 private:
  // These three are called with the lock.
  void StartWriters() {
    if (events_ != nullptr) return;
    if (options_.write_status_config_map) {
      status_ = std::make_unique<StatusWriter>(client_, options_.namespace_name,
                                               options_.status_config_map_name);
    }
    events_ = std::make_unique<EventSender>(client_, options_.record_duplicated_events,
                                            [map = status_.get()] { return map->Identity(); });
  }

  void WriteMissingRules() {
    if (status_ == nullptr) return;
    std::vector<std::string> lines;
    for (const MissingRule& rule : missing_) {
      lines.push_back("missing RBAC rule: " + rule.ToString());
      if (recorded_rules_.insert(rule.text).second) events_->Record(EventFor(rule));
    }
    status_->SetMessage(std::move(lines));
  }

  // Without the right to the Lease no replica can lead, so no leader would say why.
  void WriteAsStandby() {
    const auto is_for_lease = [](const MissingRule& rule) { return rule.resource == "leases"; };
    const bool cannot_lead = !options_.dry_run && absl::c_any_of(missing_, is_for_lease);
    if (cannot_lead) StartWriters();
    if (status_ != nullptr) status_->Pause();
    if (cannot_lead) WriteMissingRules();
  }

  HttpServer::Page HealthPage() {
    const std::lock_guard lock(mutex_);
    const absl::Status health = health_.Check(absl::Now());
    if (health.ok()) return {200, "OK"};
    return {500, absl::StrCat("Error: ", health.message())};
  }

  kube::Client& client_;
  const ReporterOptions options_;
  Metrics metrics_;
  std::mutex mutex_;
  Health health_;
  bool leading_ = false;
  std::vector<MissingRule> missing_;
  std::set<std::string> recorded_rules_;  // The texts of those that have had their event.
  OutcomeLog cycles_{"the loop"};
  // Each of these has threads that use what is above it.
  std::unique_ptr<StatusWriter> status_;
  std::unique_ptr<EventSender> events_;
  std::unique_ptr<HttpServer> server_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Reporter>> Reporter::Create(kube::Client& client,
                                                           ReporterOptions options) {
  auto reporter = std::make_unique<LiveReporter>(client, std::move(options));
  if (absl::Status serving = reporter->Serve(); !serving.ok()) return serving;
  return reporter;
}

}  // namespace plimsoll::autoscaler
