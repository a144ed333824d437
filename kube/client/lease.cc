#include "kube/client/lease.h"

#include <unistd.h>

#include <random>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "base/clock.h"
#include "base/text.h"
#include "kube/client/update.h"

namespace plimsoll::kube {
namespace {

using nlohmann::json;

constexpr absl::Duration kAnnotationTimeout = absl::Seconds(10);
constexpr absl::Duration kReleaseTimeout = absl::Seconds(2);

// Two processes on one host must not take each other's hold for their own.
std::string NewIdentity() {
  char host[256] = {};
  gethostname(host, sizeof(host) - 1);
  return absl::StrCat(host, "_", absl::Hex(std::random_device()()));
}

json Blank(const LeaseOptions& options) {
  return {{"apiVersion", "coordination.k8s.io/v1"},
          {"kind", "Lease"},
          {"metadata", {{"name", options.name}, {"namespace", options.namespace_name}}},
          {"spec", json::object()}};
}

std::string HolderOf(const json& lease) {
  return lease.value(json::json_pointer("/spec/holderIdentity"), "");
}

std::string AnnotationOf(const json& lease, const std::string& key) {
  return lease.value(json::json_pointer("/metadata/annotations") / key, "");
}

}  // namespace

Lease::Lease(Client& client, LeaseOptions options)
    : client_(client),
      options_(std::move(options)),
      collection_(absl::StrCat("/apis/coordination.k8s.io/v1/namespaces/",
                               Escape(options_.namespace_name), "/leases")),
      identity_(NewIdentity()) {
  if (options_.elect) thread_ = std::thread([this] { Campaign(); });
}

Lease::~Lease() {
  if (!options_.elect) return;
  stopping_.Notify();
  thread_.join();
  if (term() == 0) return;
  // If this fails, the Lease runs out by itself.
  Update(client_, collection_, options_.name, kReleaseTimeout, [&](json& lease) {
    if (HolderOf(lease) == identity_)
      lease["spec"].update({{"holderIdentity", ""}, {"leaseDurationSeconds", 1}});
    return absl::OkStatus();
  }).IgnoreError();
}

uint64_t Lease::term() const {
  if (!options_.elect) return 1;
  const std::lock_guard lock(mutex_);
  return Uptime() < leads_until_ ? term_ : 0;
}

absl::Status Lease::trouble() const {
  const std::lock_guard lock(mutex_);
  return trouble_;
}

absl::Status Lease::TakeOrRenew() {
  const json blank = Blank(options_);
  const auto take = [&](json& lease) {
    const absl::Duration now = Uptime();
    const std::string holder = HolderOf(lease);
    json& spec = lease["spec"];
    if (std::exchange(seen_record_, spec.dump()) != spec.dump()) seen_at_ = now;
    const std::string stamp =
        absl::FormatTime("%Y-%m-%dT%H:%M:%E6SZ", absl::Now(), absl::UTCTimeZone());
    if (holder != identity_) {
      if (!holder.empty() &&
          now < seen_at_ + absl::Seconds(spec.value("leaseDurationSeconds", 0))) {
        return absl::AlreadyExistsError("the Lease is held by " + Quote(holder));
      }
      spec["leaseTransitions"] = spec.value("leaseTransitions", -1) + 1;
      spec["acquireTime"] = stamp;
    }
    spec.update({{"holderIdentity", identity_},
                 {"renewTime", stamp},
                 {"leaseDurationSeconds",
                  absl::ToInt64Seconds(absl::Ceil(options_.duration, absl::Seconds(1)))}});
    return absl::OkStatus();
  };
  return Update(client_, collection_, options_.name, options_.renew_deadline / 2, take, &blank);
}

void Lease::Campaign() {
  std::minstd_rand random(std::random_device{}());
  absl::Duration pause;
  while (!stopping_.WaitForNotificationWithTimeout(pause)) {
    const absl::Duration began = Uptime();
    const absl::Status taken = TakeOrRenew();
    const std::lock_guard lock(mutex_);
    trouble_ = taken;
    if (absl::IsAlreadyExists(taken)) leads_until_ = -absl::InfiniteDuration();
    if (taken.ok()) {
      if (Uptime() >= leads_until_) ++term_;
      leads_until_ = began + options_.renew_deadline;
    }
    pause =
        options_.retry_period * (taken.ok() ? 1 : std::uniform_real_distribution(0.5, 1.0)(random));
  }
}

absl::StatusOr<std::string> Lease::ReadAnnotation(const std::string& key) {
  std::string value;
  const json blank = Blank(options_);
  const auto read = [&](json& lease) {
    value = AnnotationOf(lease, key);
    return absl::OkStatus();
  };
  if (absl::Status status =
          Update(client_, collection_, options_.name, kAnnotationTimeout, read, &blank);
      !status.ok())
    return status;
  return value;
}

absl::Status Lease::SwapAnnotation(const std::string& key, const std::string& expected,
                                   const std::string& value, bool as_holder) {
  const json blank = Blank(options_);
  const auto swap = [&](json& lease) {
    if (as_holder && options_.elect && HolderOf(lease) != identity_)
      return absl::AbortedError("this process no longer leads");
    if (AnnotationOf(lease, key) != expected)
      return absl::AbortedError("another process has written it");
    lease["metadata"]["annotations"][key] = value;
    return absl::OkStatus();
  };
  return Update(client_, collection_, options_.name, kAnnotationTimeout, swap, &blank);
}

}  // namespace plimsoll::kube
