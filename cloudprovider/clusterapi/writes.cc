#include "cloudprovider/clusterapi/writes.h"

#include <nlohmann/json.hpp>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "base/clock.h"
#include "base/retry_delay.h"
#include "cloudprovider/clusterapi/node_groups.h"
#include "kube/client/update.h"

namespace plimsoll::clusterapi {
namespace {

using nlohmann::json;

constexpr absl::Duration kCallTimeout = absl::Seconds(5);
constexpr absl::Duration kLongestResize = absl::Seconds(15);

std::string CollectionOf(const std::string& api_version, const std::string& kind,
                         const kube::ObjectMeta& meta) {
  return absl::StrCat("/apis/", api_version, "/namespaces/", kube::Escape(meta.namespace_name), "/",
                      absl::AsciiStrToLower(kind), "s");
}

// Whether the server has said that it did not act.
bool IsRefusal(const absl::Status& error) {
  return !absl::IsUnavailable(error) && !absl::IsDeadlineExceeded(error) &&
         !absl::IsCancelled(error) && !absl::IsInternal(error);
}

bool IsWorthRetrying(const absl::Status& error) {
  return absl::IsAborted(error) || absl::IsResourceExhausted(error) ||
         (!IsRefusal(error) && !absl::IsCancelled(error));
}

}  // namespace

// Each write names the version that it was read at, so one that is lost cannot land after the
// object has changed. Status writes move that version too, which makes conflicts routine; the
// generation tells whether anyone has changed the spec.
absl::Status SetReplicas(kube::Client& client, const Scalable& seen, int32_t replicas) {
  const std::string path = absl::StrCat(CollectionOf(seen.api_version, seen.kind, seen.meta), "/",
                                        kube::Escape(seen.meta.name));
  bool sent = false;
  bool may_have_landed = false;
  const auto compare = [&](const absl::StatusOr<std::string>& body) -> kube::Write {
    if (!body.ok()) return body.status();
    const json object = json::parse(*body);
    const json& meta = object.at("metadata");
    const int32_t stored = object.at("spec").value("replicas", -1);
    if (may_have_landed && stored == replicas) return std::nullopt;
    if (meta.at("uid") != seen.meta.uid ||
        meta.value("generation", int64_t{0}) != seen.meta.generation || stored != seen.replicas) {
      return absl::FailedPreconditionError("another writer has changed it since it was read");
    }
    const json scale = {{"apiVersion", "autoscaling/v1"},
                        {"kind", "Scale"},
                        {"metadata",
                         {{"name", seen.meta.name},
                          {"namespace", seen.meta.namespace_name},
                          {"resourceVersion", meta.at("resourceVersion")}}},
                        {"spec", {{"replicas", replicas}}}};
    sent = true;
    return kube::Call{.method = "PUT",
                      .path = path + "/scale",
                      .body = scale.dump(),
                      .timeout = kCallTimeout,
                      .follows_retry_after = false};
  };

  const absl::Duration until = Uptime() + kLongestResize;
  RetryDelay delay(absl::Milliseconds(10), absl::Seconds(1));
  while (true) {
    sent = false;
    absl::Status status =
        kube::ReadModifyWrite(client, {.path = path, .timeout = kCallTimeout}, 1, compare);
    if (status.ok()) return status;
    may_have_landed = may_have_landed || (sent && !IsRefusal(status));
    if (!IsWorthRetrying(status) || Uptime() >= until) {
      if (may_have_landed) return absl::UnavailableError(status.message());
      return IsRefusal(status) ? status : absl::FailedPreconditionError(status.message());
    }
    absl::SleepFor(delay.Next());
  }
}

absl::Status SetMark(kube::Client& client, const Machine& machine, const std::string& key,
                     bool on) {
  const auto change = [&](json& object) {
    json& meta = object["metadata"];
    if (meta.at("uid") != machine.meta.uid)
      return absl::FailedPreconditionError("Machine " + machine.meta.name + " has been made again");
    const bool marked = meta.contains("annotations") && meta["annotations"].contains(key);
    if (on && !marked) meta["annotations"][key] = kOurMark;
    if (!on && marked && meta["annotations"][key] == kOurMark) meta["annotations"].erase(key);
    return absl::OkStatus();
  };
  absl::Status status =
      kube::Update(client, CollectionOf(machine.api_version, "Machine", machine.meta),
                   machine.meta.name, kCallTimeout, change);
  // No replicas have changed, whatever became of this call.
  return status.ok() || IsRefusal(status) ? status
                                          : absl::FailedPreconditionError(status.message());
}

}  // namespace plimsoll::clusterapi
