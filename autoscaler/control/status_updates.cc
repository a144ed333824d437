#include "autoscaler/control/status_updates.h"

#include <utility>

#include "absl/strings/str_cat.h"

namespace plimsoll::autoscaler {
namespace {

// More would hold up the next scale-up.
constexpr int kMostWritesInCycle = 20;

}  // namespace

std::string StatusUpdates::KeyOf(const kube::ProvisioningRequest& request) {
  return absl::StrCat("ProvisioningRequest ", kube::QualifiedName(request.meta), " ",
                      request.meta.uid);
}

std::string StatusUpdates::KeyOf(const kube::CapacityBuffer& buffer) {
  return absl::StrCat("CapacityBuffer ", kube::QualifiedName(buffer.meta), " ", buffer.meta.uid);
}

void StatusUpdates::BeginCycle() {
  written_before_ = std::exchange(written_, {});
  writes_ = 0;
  has_more_ = has_failed_ = false;
}

void StatusUpdates::Write(const std::string& key, const StatusUpdate& object) {
  has_more_ = has_more_ || ++writes_ > kMostWritesInCycle;
  if (has_more_) return;
  const absl::Status outcome = cluster_.UpdateStatus(object);
  const bool is_news = std::exchange(last_error_, outcome.code()) != outcome.code();
  if (outcome.ok()) {
    written_.insert_or_assign(key, object);
    return;
  }
  has_failed_ = true;
  // Each further call could take as long to fail.
  if (!absl::IsInvalidArgument(outcome) && !absl::IsAborted(outcome)) has_more_ = true;
  if (is_news) {
    cluster_.Record(
        {.reason = "StatusNotWritten",
         .message = absl::StrCat("cannot write the status of ", key.substr(0, key.rfind(' ')),
                                 ", and will try again: ", outcome.message()),
         .warning = true});
  }
}

}  // namespace plimsoll::autoscaler
