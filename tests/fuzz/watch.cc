// A page of a list on the first line, and a watch's events on the others.

#include <string>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "base/text.h"
#include "kube/client/watch_reader.h"
#include "kube/manifest/kinds.h"
#include "tests/fuzz/harness.h"
#include "tests/fuzz/sound_objects.h"

namespace plimsoll::fuzz {
namespace {

// A live object is used even if it is malformed, so what is left of it must be sound too.
struct Checker final : kube::Watcher {
  explicit Checker(std::string_view of_kind) : kind(of_kind) {}

  void BeginList() override {}
  void EndList() override {}

  void See(Change /*change*/, kube::Field object, const kube::Document& document) override {
    ++seen;
    if (kind == "Node") ExpectSound(kube::DecodeNode(object));
    if (kind == "Pod") ExpectSound(kube::DecodePod(object));
    if (kind == "Job") ExpectSound(kube::DecodeWorkload(object, kind));
    if (kind == "CapacityQuota") {
      const kube::CapacityQuota quota = kube::DecodeQuota(object);
      ExpectSound(quota);
      Expect(quota.problem.empty() || !document.status().ok(), "a quota's problem is reported");
      ExpectHardLimitsKept(object["spec"]["limits"]["hard"]["resources"], quota);
    }
    if (document.status().ok()) return;
    ExpectRefusal(document.status(), absl::StatusCode::kInvalidArgument);
    Expect(absl::StartsWith(document.status().message(), "the API server: " + kind),
           "an error names the object");
  }

  static void ExpectHardLimitsKept(kube::Field written, const kube::CapacityQuota& quota) {
    for (const kube::Field limit : written.Members()) {
      if (!kube::Quantity::Parse(limit.Text())) continue;
      Expect(quota.hard.contains(limit.key()), "a readable limit holds, whatever else is wrong");
    }
  }

  std::string kind;
  int seen = 0;
};

void Follow(const std::vector<std::string>& lines, const char* kind) {
  Checker checker(kind);
  kube::WatchReader reader(kind, "/things", checker, "1");
  if (const absl::Status page = reader.ReadPage(lines.front()).status(); !page.ok()) {
    ExpectRefusal(page, absl::StatusCode::kInternal);
  }
  for (size_t i = 1; i < lines.size(); ++i) {
    const std::string version = reader.version();
    checker.seen = 0;
    const absl::Status status = reader.ReadEvent(lines[i]);
    Expect(!reader.version().empty(), "a watch keeps a version to resume from");
    if (status.ok()) continue;
    Expect(absl::IsInternal(status) || absl::IsOutOfRange(status), "a bad event forces a new list");
    ExpectPrintable(status.message());
    Expect(checker.seen == 0 && reader.version() == version, "a bad event changes nothing");
  }
}

}  // namespace

void FuzzWatch(std::string_view input) {
  const std::vector<std::string> lines = absl::StrSplit(ToAbsl(input), '\n');
  for (const char* kind : {"CapacityQuota", "Job", "Node", "Pod"}) Follow(lines, kind);
}

}  // namespace plimsoll::fuzz
