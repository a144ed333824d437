// The rules that depend on time, with the time handed in.
#include <string>

#include "autoscaler/reporting/event_queue.h"
#include "autoscaler/reporting/health.h"
#include "autoscaler/reporting/status_text.h"
#include "kube/document/settings.h"
#include "tests/support/catch.h"

namespace plimsoll::autoscaler {
namespace {

absl::Time Minute(double minutes) {
  return absl::FromUnixSeconds(1767323045) + absl::Minutes(minutes);
}

Event Refusal(int pod, const std::string& message = "no room") {
  return {.kind = "Pod",
          .name = std::to_string(pod),
          .reason = "NotTriggerScaleUp",
          .message = message};
}

size_t Drain(EventQueue& queue) {
  size_t items = 0;
  while (queue.Pop()) ++items;
  return items;
}

TEST_CASE("an object gets one event for a reason in five minutes, and repeats are counted") {
  EventQueue queue(/*keeps_duplicates=*/false);
  queue.Push(Refusal(1), Minute(0));
  queue.Push(Refusal(1, "other words"), Minute(4));
  queue.Push(Refusal(1), Minute(5));
  queue.Push(Refusal(1, "other words"), Minute(10));

  CHECK(queue.Pop().value().count == 1);
  const EventQueue::Item repeat = queue.Pop().value();
  CHECK(repeat.count == 2);
  CHECK(repeat.first == Minute(0));
  CHECK(repeat.last == Minute(5));
  CHECK(queue.Pop().value().first == Minute(10));
  CHECK(queue.empty());
}

TEST_CASE("each distinct decision is an event with a name of its own") {
  EventQueue queue(/*keeps_duplicates=*/false);
  for (const char* message : {"a", "b", "a"})
    queue.Push({.reason = "ScaleDown", .message = message}, Minute(0));
  CHECK(queue.Pop().value().first != queue.Pop().value().first);
  CHECK(queue.empty());
}

TEST_CASE("thousands of refusals hold up no other event") {
  EventQueue queue(/*keeps_duplicates=*/false);
  for (int pod = 0; pod < 5000; ++pod) queue.Push(Refusal(pod), Minute(0));
  queue.Push({.kind = "Pod", .name = "web", .reason = "TriggeredScaleUp"}, Minute(0));
  queue.Push({.reason = "ScaledUpGroup"}, Minute(0));

  CHECK(queue.Pop().value().event.reason == "ScaledUpGroup");
  CHECK(queue.Pop().value().event.reason == "TriggeredScaleUp");
  CHECK(Drain(queue) == EventQueue::kCapacity);
}

TEST_CASE("every pending pod has its event in the end, however slowly they are sent") {
  EventQueue queue(/*keeps_duplicates=*/false);
  int told = 0;
  for (int turn = 0; turn < 6; ++turn) {
    for (int pod = 0; pod < 3000; ++pod) queue.Push(Refusal(pod), Minute(10 * turn));
    while (const auto item = queue.Pop()) told += item->count == 1 ? 1 : 0;
  }
  CHECK(told == 3000);
}

TEST_CASE("the oldest objects are forgotten") {
  EventQueue queue(/*keeps_duplicates=*/false);
  for (int pod = 0; pod < 50'000; ++pod) {
    queue.Push(Refusal(pod), Minute(0));
    queue.Pop();
  }
  queue.Push(Refusal(49'999), Minute(0));
  CHECK(queue.empty());
  queue.Push(Refusal(0), Minute(0));
  CHECK(Drain(queue) == 1);
}

TEST_CASE("a leader is unhealthy once it is stuck or keeps failing") {
  Health health(ReporterOptions{});
  CHECK(health.Check(Minute(1000)).ok());

  health.StartLeading(Minute(0));
  health.NoteCycle(/*succeeded=*/false, Minute(1));
  CHECK(health.Check(Minute(20)).ok());
  CHECK_FALSE(health.Check(Minute(21)).ok());

  health.NoteCycle(/*succeeded=*/true, Minute(30));
  CHECK(health.Check(Minute(40)).ok());
  CHECK(health.Check(Minute(41)).message() == "the loop has not run for more than 10m");

  health.NoteCycle(/*succeeded=*/false, Minute(44));
  CHECK(health.Check(Minute(45)).ok());
  CHECK(health.Check(Minute(46)).message() == "the loop has not succeeded for more than 15m");
}

TEST_CASE("each term as leader has the startup time, which is no less than the other limits") {
  Health health(ReporterOptions{.max_failing_time = absl::Hours(1)});
  health.StartLeading(Minute(0));
  CHECK(health.Check(Minute(60)).ok());
  health.NoteCycle(/*succeeded=*/true, Minute(60));
  health.StopLeading();

  health.StartLeading(Minute(1000));
  CHECK(health.Check(Minute(1060)).ok());
  CHECK_FALSE(health.Check(Minute(1061)).ok());
}

TEST_CASE("the status tells each group's state, and since when") {
  StatusText text;
  CHECK(text.ToYaml(Minute(0)) ==
        "time: 2026-01-02 03:04:05 +0000 UTC\nautoscalerStatus: Initializing\n");

  LoopStatus status{.time = Minute(0), .counts = {.ready = 2, .upcoming = 1}};
  status.groups.push_back(
      {.spec = {.name = "a: b\n\x1b\u0085\\u0041", .max_size = 9, .target_size = 3}});
  CHECK(text.Update(status));
  status.time = Minute(1);
  CHECK_FALSE(text.Update(status));
  status.time = Minute(2);
  status.groups[0].backoff = "out of stock";
  status.groups[0].backoff_code = "STOCKOUT";
  CHECK(text.Update(status));

  const kube::Settings parsed(text.ToYaml(Minute(2) + absl::Milliseconds(500)), "status");
  REQUIRE(parsed.status() == absl::OkStatus());
  const kube::Field yaml = parsed.root();
  CHECK(yaml["time"].Text() == "2026-01-02 03:06:05.5 +0000 UTC");
  CHECK(yaml["clusterWide"]["scaleUp"]["status"].Text() == "InProgress");
  CHECK(yaml["clusterWide"]["health"]["nodeCounts"]["registered"]["ready"].Text() == "2");
  REQUIRE(yaml["nodeGroups"].Items().size() == 1);
  const kube::Field group = *yaml["nodeGroups"].Items().begin();
  CHECK(group["name"].Text() == "a: b\n\x1b\u0085\\u0041");
  CHECK(group["health"]["cloudProviderTarget"].Text() == "3");
  CHECK(group["health"]["lastProbeTime"].Text() == "2026-01-02T03:06:05Z");
  CHECK(group["health"]["lastTransitionTime"].Text() == "2026-01-02T03:04:05Z");
  CHECK(group["scaleUp"]["status"].Text() == "Backoff");
  CHECK(group["scaleUp"]["backoffInfo"]["errorMessage"].Text() == "out of stock");
  CHECK(group["scaleUp"]["backoffInfo"]["errorCode"].Text() == "STOCKOUT");
  CHECK(group["scaleUp"]["lastTransitionTime"].Text() == "2026-01-02T03:06:05Z");
}

TEST_CASE("the status of very many groups still fits in a ConfigMap") {
  LoopStatus status{.time = Minute(0)};
  for (int i = 0; i < 3000; ++i) status.groups.push_back({.spec = {.name = std::to_string(i)}});
  StatusText text;
  text.Update(status);
  const std::string yaml = text.ToYaml(Minute(0));
  CHECK(yaml.size() < 1 << 20);
  CHECK(kube::Settings(yaml, "status").root()["message"].Text() ==
        "not all node groups fit in a ConfigMap");
}

}  // namespace
}  // namespace plimsoll::autoscaler
