// A file of YAML or JSON, from its bytes to resolved objects.

#include <simdjson.h>

#include <algorithm>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "base/text.h"
#include "kube/document/yaml.h"
#include "kube/manifest/input_limits.h"
#include "kube/manifest/json.h"
#include "kube/manifest/json_outline.h"
#include "kube/manifest/object_set.h"
#include "tests/fuzz/harness.h"
#include "tests/fuzz/sound_objects.h"

namespace plimsoll::fuzz {
namespace {

// A list is parsed a run at a time, so the runs must hold exactly its items.
void ExpectOutlineAgrees(const std::string& json) {
  simdjson::dom::parser parser;
  simdjson::dom::element root;
  const simdjson::error_code error = parser.parse(json).get(root);
  if (error == simdjson::DEPTH_ERROR || json.size() > kube::kMaxObjectBytes) return;
  Expect(error == simdjson::SUCCESS, "YAML becomes valid JSON");
  const absl::StatusOr<kube::Outline> outline = kube::OutlineJson(json, /*run_bytes=*/1);
  Expect(outline.ok() && outline->text == json, "an outline ends where its document does");
  simdjson::dom::array items;
  if (root.get(items) && root["items"].get(items)) return;
  size_t index = 0;
  for (const simdjson::dom::element item : items) {
    simdjson::dom::parser run_parser;
    const kube::Run& run = outline->runs.at(index);
    Expect(run.first_item == index++ &&
               simdjson::minify(run_parser.parse(std::string(run.text))) == simdjson::minify(item),
           "a run holds its item");
  }
}

// Short runs take small input down the paths that only a long List would reach.
void ExpectRunsMakeNoDifference(std::string_view text) {
  const std::string padded = std::string(text).append(kube::kJsonPadding, '\0');
  const auto read = [&](size_t run_bytes) -> std::optional<std::vector<std::string>> {
    const absl::StatusOr<kube::ObjectSet> found =
        kube::ReadJson({padded.data(), text.size()}, {"in"}, {.run_bytes = run_bytes});
    if (!found.ok()) return std::nullopt;
    const kube::Objects& objects = found->manifests.objects;
    std::vector<std::string> seen = found->manifests.warnings;
    for (const kube::Pod& pod : objects.pods) seen.push_back("pod " + pod.meta.name);
    for (const kube::Node& node : objects.nodes) seen.push_back("node " + node.meta.name);
    for (const auto& quota : objects.quotas) seen.push_back("quota " + quota.meta.name);
    return seen;
  };
  Expect(read(1 + text.size() % 64) == read(kube::JsonOptions().run_bytes),
         "runs make no difference");
}

absl::StatusOr<std::string> AsJson(std::string_view yaml) {
  std::string all;
  kube::Copied copied;
  absl::Status status = kube::ConvertYaml(yaml, {"in"}, copied, [&](const std::string& json, int) {
    ExpectOutlineAgrees(json);
    all += json;
    return absl::OkStatus();
  });
  if (!status.ok()) return status;
  return all;
}

void ExpectLineEndsIgnored(std::string_view input) {
  const absl::StatusOr<std::string> json = AsJson(input);
  const bool utf16 = input.starts_with('\xFE') || input.starts_with('\xFF');
  if (!json.ok() || utf16 || input.find('\r') != input.npos) return;
  const absl::StatusOr<std::string> again =
      AsJson(absl::StrReplaceAll(ToAbsl(input), {{"\n", input.size() % 2 == 0 ? "\r\n" : "\r"}}));
  Expect(again.ok() && *again == *json, "line ends make no difference");
}

void ExpectSoundScenario(const kube::Scenario& scenario) {
  absl::Duration last;
  for (const kube::Scenario::Event& event : scenario.events) {
    Expect(event.at >= std::exchange(last, event.at), "events are in order, from the start");
  }
  for (const absl::Duration span : {last, scenario.duration, scenario.boot_delay}) {
    Expect(span >= absl::ZeroDuration() && span <= absl::Hours(kube::kMaxScenarioHours),
           "simulated time is within its limit");
  }
  const kube::Scenario::Faults& f = scenario.faults;
  for (const double chance : {f.failed_call, f.lost_answer, f.late_effect, f.failed_boot, f.restart,
                              f.error_after_effect, f.odd_variant}) {
    Expect(chance >= 0 && chance <= 1, "a chance is from 0 to 1");
  }
}

void ExpectSoundManifests(const kube::Manifests& manifests) {
  for (const kube::Node& node : manifests.objects.nodes) ExpectSound(node);
  for (const kube::Pod& pod : manifests.objects.pods) ExpectSound(pod);
  for (const kube::Workload& workload : manifests.objects.workloads) ExpectSound(workload);
  for (const kube::CapacityQuota& quota : manifests.objects.quotas) {
    ExpectSound(quota);
    Expect(quota.problem.empty(), "a file's invalid quota is an error");
  }
  for (const kube::NodeGroupManifest& group : manifests.node_groups) {
    Expect(group.min_size >= 0 && group.min_size <= group.max_size &&
               group.target_size.value_or(0) >= 0 && group.price_per_hour.value_or(0) >= 0,
           "a group's sizes are in order, and its price is not negative");
  }
  for (const kube::Scenario& scenario : manifests.scenarios) ExpectSoundScenario(scenario);
  for (const std::string& warning : manifests.warnings) ExpectPrintable(warning);
}

// Making many pods is slow and shows nothing new, whereas refusing to must be quick.
bool IsSlowToExpand(const kube::Workload& workload) {
  return workload.replicas > 100 && workload.replicas <= 2 * kube::kMaxMadePods;
}

void ExpectNamesFile(const absl::Status& error) {
  ExpectRefusal(error, absl::StatusCode::kInvalidArgument);
  Expect(absl::StartsWith(error.message(), "in: "), "an error names the file");
}

}  // namespace

void FuzzManifest(std::string_view input) {
  ExpectLineEndsIgnored(input);
  ExpectRunsMakeNoDifference(AsJson(input).value_or(""));
  ExpectRunsMakeNoDifference(input);
  absl::StatusOr<kube::ObjectSet> object_set = kube::ParseObjectSet(input, "in");
  if (!object_set.ok()) return ExpectNamesFile(object_set.status());
  const std::vector<kube::Workload>& workloads = object_set->manifests.objects.workloads;
  if (std::any_of(workloads.begin(), workloads.end(), IsSlowToExpand)) return;
  const absl::StatusOr<kube::Manifests> manifests = kube::Resolve(*std::move(object_set), 1);
  if (!manifests.ok()) return ExpectNamesFile(manifests.status());
  ExpectSoundManifests(*manifests);
}

}  // namespace plimsoll::fuzz
