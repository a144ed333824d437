// Growing and shrinking a group: the habits that it shows, and the rules that keep it safe.
#include <algorithm>
#include <atomic>
#include <iterator>

#include "absl/synchronization/notification.h"
#include "tests/cloudprovider/habit_plugin.h"
#include "tests/cloudprovider/test_plugin.h"
#include "tests/support/catch.h"

namespace plimsoll::testing {
namespace {

constexpr char kIncrease[] = "NodeGroupIncreaseSize";
constexpr char kDelete[] = "NodeGroupDeleteNodes";
constexpr char kDecrease[] = "NodeGroupDecreaseTargetSize";
constexpr char kTarget[] = "NodeGroupTargetSize";
constexpr char kLeftOver[] = "NodeGroupIncreaseSize LeftOver";

struct Exercised : HabitPlugin {
  Exercised() { options.exercise.group = "a"; }

  // IncreaseSize starts `count` machines, whatever it was asked for, and gives `answer`.
  void IncreaseBy(int32_t count, const Reply& answer) {
    habits[kIncrease] = [this, count, answer](const std::string&) {
      cloud.IncreaseSize(options.exercise.group, count).IgnoreError();
      return answer;
    };
  }
  // The target stands `excess` above the group's machines, and DecreaseTargetSize lowers that.
  void KeepTargetApart() {
    habits[kTarget] = [this](const std::string& request) -> Reply {
      const std::string id = Parsed<pb::NodeGroupTargetSizeRequest>(request).id();
      if (id != options.exercise.group) return Honest(kTarget, request);
      return Varint(1, cloud.TargetSize(id).value() + excess);
    };
    habits[kDecrease] = [this](const std::string& request) {
      excess += Parsed<pb::NodeGroupDecreaseTargetSizeRequest>(request).delta();
      return std::string();
    };
  }
  void Resize(int32_t min, int32_t max) {
    REQUIRE(cloud.UpdateGroup({{"a", min, max}, Machine("t", {{"pool", "a"}}), 1}).ok());
  }
  bool AsItWas() const {
    return report.exercise.value().Restored() && Machines("a") == older && Machines("b").empty();
  }

  const Texts older = {"cloud://a-1", "cloud://a-2"};
  std::atomic<int32_t> excess = 0;
};

TEST_CASE_METHOD(Exercised, "a group is grown by two, and those two are deleted") {
  CHECK(Check() == Names{});
  CHECK(AsItWas());
  CHECK(mutations == Texts{kIncrease, kDelete});
  CHECK(report.exercise->mutations[1].instances.size() == 2);
  CHECK(Skipped().contains("NodeGroupDecreaseTargetSize DecreaseUnsafe"));
}

TEST_CASE_METHOD(Exercised,
                 "only in an empty group is a request taken back while it is being met") {
  options.exercise.group = "b";
  CHECK(Check() == Names{});
  CHECK(AsItWas());
  CHECK(mutations == Texts{kIncrease, kDecrease, kDelete});
}

TEST_CASE_METHOD(Exercised, "a group with room for one is grown by one") {
  Resize(2, 3);
  CHECK(Check() == Names{});
  CHECK(AsItWas());
  CHECK(report.exercise->mutations[0].delta == 1);
  CHECK(Skipped().contains("NodeGroupIncreaseSize RoomForOne"));
}

TEST_CASE_METHOD(Exercised, "a group that is unknown, full or under its minimum is refused") {
  const auto [group, min, max, complaint] = GENERATE(table<std::string, int, int, std::string>({
      {"A", 0, 5, "no group \"A\"; did you mean \"a\"?"},
      {"a", 0, 2, "no room"},
      {"a", 3, 5, "no room"},
  }));
  Resize(min, max);
  options.exercise.group = group;
  const absl::Status error = TryCheck().status();
  CHECK(absl::IsInvalidArgument(error));
  CHECK(Says(error, complaint));
  CHECK(mutations.empty());
}

TEST_CASE_METHOD(Exercised, "a group whose instances do not account for its target is left alone") {
  KeepTargetApart();
  excess = GENERATE(1, -1);
  CHECK(Check().contains("NodeGroupIncreaseSize GroupNotAtRest"));
  CHECK(mutations.empty());
}

TEST_CASE_METHOD(Exercised, "a group that cannot be read is left alone") {
  Always(GENERATE("Refresh", kTarget, "NodeGroupNodes"), absl::InternalError("no"));
  CHECK(Check().size() == 1);
  CHECK(Skipped().contains("NodeGroupIncreaseSize GroupUnreadable"));
  CHECK(mutations.empty());
}

TEST_CASE_METHOD(Exercised, "a machine that was already booting is waited for, and kept") {
  REQUIRE(cloud.IncreaseSize("a", 1).ok());
  const Texts before = Machines("a");
  CHECK(Check() == Names{});
  CHECK(Machines("a") == before);
}

TEST_CASE_METHOD(Exercised, "habit: IncreaseSize blocks") {
  Edit<pb::NodeGroupIncreaseSizeResponse>(kIncrease,
                                          [&](auto&) { clock.Advance(absl::Minutes(2)); });
  CHECK(Check() == Names{"NodeGroupIncreaseSize IncreaseBlocks"});
  CHECK(AsItWas());
}

TEST_CASE_METHOD(Exercised, "habit: IncreaseSize blocks past the timeout") {
  IncreaseBy(2, absl::DeadlineExceededError(""));
  CHECK(Check() == Names{"NodeGroupIncreaseSize IncreaseBlocks", "NodeGroupIncreaseSize NoAnswer"});
  CHECK(AsItWas());
  CHECK(mutations == Texts{kIncrease, kDelete});
}

TEST_CASE_METHOD(Exercised, "habit: one lock serialises all calls") {
  const bool serialised = GENERATE(true, false);
  absl::Notification read_came;
  absl::Notification increased;
  std::atomic<bool> growing = false;
  options.exercise.overlap_after = absl::ZeroDuration();
  options.exercise.announce = [&](const check::Mutation&) { growing = true; };
  habits[kIncrease] = [&](const std::string& request) {
    read_came.WaitForNotificationWithTimeout(kPatience);
    if (serialised) clock.Advance(absl::Seconds(3));
    increased.Notify();
    return Honest(kIncrease, request);
  };
  habits[kTarget] = [&](const std::string& request) {
    if (growing && !read_came.HasBeenNotified()) {
      read_came.Notify();
      if (serialised) increased.WaitForNotificationWithTimeout(kPatience);
    }
    return Honest(kTarget, request);
  };
  CHECK(Check() == (serialised ? Names{"NodeGroupIncreaseSize CallsSerialised"} : Names{}));
  CHECK(AsItWas());
}

TEST_CASE_METHOD(Exercised, "habit: IncreaseSize fails part-way") {
  IncreaseBy(1, absl::InternalError("the second machine failed"));
  CHECK(Check() == Names{"NodeGroupIncreaseSize FailedPartWay"});
  CHECK(AsItWas());
}

TEST_CASE_METHOD(Exercised, "habit: IncreaseSize fails after the size was saved") {
  KeepTargetApart();
  habits[kIncrease] = [&](const std::string&) {
    excess = 2;
    return absl::InternalError("the pipeline did not start");
  };
  CHECK(Check() == Names{"NodeGroupIncreaseSize FailedAfterEffect", "NodeGroupNodes NoInstances"});
  CHECK(AsItWas());
  CHECK(mutations == Texts{kIncrease, kDecrease});
}

TEST_CASE_METHOD(Exercised, "habit: IncreaseSize starts one machine whatever the delta") {
  IncreaseBy(1, std::string());
  CHECK(Check() == Names{"NodeGroupIncreaseSize WrongIncrease"});
  CHECK(report.findings[0].examples[0].seen == "delta 2, target 2 -> 3");
  CHECK(AsItWas());
}

TEST_CASE_METHOD(Exercised, "habit: the target is stale until Refresh") {
  std::atomic<int32_t> cached = 0;
  habits["Refresh"] = [&](const std::string&) {
    cached = cloud.TargetSize("a").value();
    return std::string();
  };
  habits[kTarget] = [&](const std::string& request) -> Reply {
    return request == Bytes(1, "a") ? Varint(1, cached) : Honest(kTarget, request);
  };
  CHECK(Check() == Names{"NodeGroupTargetSize StaleUntilRefresh"});
  CHECK(AsItWas());
}

TEST_CASE_METHOD(Exercised, "habit: reads are stale, and the settle time may not cover that") {
  const int stale = GENERATE(60, 200);
  std::map<std::string, std::map<absl::Time, std::string>> history;
  std::mutex mutex;
  for (const std::string rpc : {kTarget, "NodeGroupNodes"}) {
    history[rpc][absl::InfinitePast()] = Honest(rpc, Bytes(1, "a")).value();
    habits[rpc] = [&, rpc](const std::string& request) -> Reply {
      if (request != Bytes(1, "a")) return Honest(rpc, request);
      const std::lock_guard lock(mutex);
      history[rpc][clock.Now()] = Honest(rpc, request).value();
      return std::prev(history[rpc].upper_bound(clock.Now() - absl::Seconds(stale)))->second;
    };
  }
  Names wanted = {"NodeGroupIncreaseSize TargetLags"};
  if (stale > 120) wanted.insert("NodeGroupIncreaseSize SettleTimeTooShort");
  CHECK(Check() == wanted);
  CHECK(AsItWas());
  const check::Lag& lag = report.exercise->lag;
  for (const auto& measured : {lag.target, lag.instances, lag.deletion}) {
    CHECK(absl::ToInt64Seconds(measured.value()) / 10 == stale / 10);
  }
  CHECK(report.exercise->SettleTimeCoversLag() == (stale < 120));
}

TEST_CASE_METHOD(Exercised, "habit: the target rises one by one") {
  IncreaseBy(1, std::string());
  const absl::Time due = clock.Now() + absl::Seconds(50);
  std::atomic<bool> landed = false;
  Edit<pb::RefreshResponse>("Refresh", [&](auto&) {
    if (clock.Now() >= due && !landed.exchange(true)) cloud.IncreaseSize("a", 1).IgnoreError();
  });
  CHECK(Check() ==
        Names{"NodeGroupIncreaseSize TargetLags", "NodeGroupIncreaseSize TargetRisesInSteps"});
  CHECK(AsItWas());
}

TEST_CASE_METHOD(Exercised, "habit: the target falls back") {
  KeepTargetApart();
  habits[kIncrease] = [&](const std::string&) {
    excess = 2;
    return std::string();
  };
  const absl::Time due = clock.Now() + absl::Seconds(20);
  Edit<pb::RefreshResponse>("Refresh", [&](auto&) {
    if (clock.Now() >= due) excess = 0;
  });
  CHECK(Check() == Names{"NodeGroupTargetSize TargetFallsBack"});
  CHECK(AsItWas());
  CHECK(mutations == Texts{kIncrease});
}

TEST_CASE_METHOD(Exercised, "habit: new instances are listed only once they run") {
  Edit<pb::NodeGroupNodesResponse>("NodeGroupNodes", [](auto& reply) {
    auto& all = *reply.mutable_instances();
    const auto booting = [](const pb::Instance& each) {
      return each.status().instancestate() == pb::InstanceStatus::instanceCreating;
    };
    all.erase(std::remove_if(all.begin(), all.end(), booting), all.end());
  });
  CHECK(Check() == Names{"NodeGroupNodes InstancesLag"});
  CHECK(AsItWas());
}

TEST_CASE_METHOD(Exercised, "habit: deleted instances stay listed") {
  const absl::Duration stay = GENERATE(absl::Minutes(1), absl::Hours(1));
  std::string before;
  absl::Time until = absl::InfinitePast();
  habits[kDelete] = [&](const std::string& request) {
    before = Honest("NodeGroupNodes", Bytes(1, "a")).value();
    until = clock.Now() + stay;
    return Honest(kDelete, request);
  };
  habits["NodeGroupNodes"] = [&](const std::string& request) {
    return clock.Now() < until ? before : Honest("NodeGroupNodes", request);
  };
  Names wanted = {"NodeGroupDeleteNodes DeletedStaysListed"};
  if (stay > options.exercise.timeout) wanted.insert(kLeftOver);
  CHECK(Check() == wanted);
}

TEST_CASE_METHOD(Exercised, "habit: instances are always running") {
  Edit<pb::NodeGroupNodesResponse>("NodeGroupNodes", [](auto& reply) {
    for (pb::Instance& each : *reply.mutable_instances()) {
      each.mutable_status()->set_instancestate(pb::InstanceStatus::instanceRunning);
    }
  });
  CHECK(Check() == Names{"NodeGroupNodes RunningAtOnce"});
  CHECK(AsItWas());
}

TEST_CASE_METHOD(Exercised, "habit: there is no DeleteNodes") {
  Always(kDelete, GENERATE(absl::UnimplementedError(""), absl::UnknownError("not implemented")));
  CHECK(Check() == Names{"NodeGroupDeleteNodes NoShrinking", kLeftOver});
  CHECK(mutations == Texts{kIncrease, kDelete});
  const Texts all = Machines("a");
  CHECK(report.exercise->extra_instances == Texts(all.begin() + 2, all.end()));
  CHECK(report.exercise->target_after == 4);
}

TEST_CASE_METHOD(Exercised, "habit: there is no DecreaseTargetSize") {
  options.exercise.group = "b";
  Always(kDecrease, absl::UnimplementedError(""));
  CHECK(Check() == Names{"NodeGroupDecreaseTargetSize NoShrinking"});
  CHECK(AsItWas());
}

TEST_CASE_METHOD(Exercised, "habit: DecreaseTargetSize says OK and does nothing") {
  options.exercise.group = "b";
  Always(kDecrease, std::string());
  CHECK(Check() == Names{"NodeGroupDecreaseTargetSize NoEffect"});
  CHECK(AsItWas());
  CHECK(mutations == Texts{kIncrease, kDecrease, kDelete});
}

TEST_CASE_METHOD(Exercised, "habit: DeleteNodes leaves the target as it was") {
  options.exercise.group = "b";
  KeepTargetApart();
  Edit<pb::NodeGroupDeleteNodesResponse>(kDelete, [&](auto&) { excess += 2; });
  CHECK(Check() == Names{"NodeGroupDeleteNodes DeleteKeepsTarget"});
  CHECK(AsItWas());
  CHECK(mutations.back() == kDecrease);
}

TEST_CASE_METHOD(Exercised,
                 "beside older machines, no decrease follows a delete that may yet show") {
  KeepTargetApart();
  const bool refused = GENERATE(false, true);
  habits[kDelete] = [&](const std::string& request) {
    const Reply honest = Honest(kDelete, request);
    excess = 2;
    return refused ? Reply(absl::InternalError("after saving")) : honest;
  };
  Check();
  CHECK(mutations == Texts{kIncrease, kDelete});
  CHECK(Machines("a") == older);
  CHECK_FALSE(report.exercise.value().Restored());
}

TEST_CASE_METHOD(Exercised, "an increase that lands late is waited for, and undone") {
  const bool answered = GENERATE(true, false);
  options.exercise.settle_time = absl::Minutes(3);
  Always(kIncrease, answered ? Reply(std::string()) : absl::CancelledError(""));
  const absl::Time due = clock.Now() + absl::Minutes(2);
  std::atomic<bool> landed = false;
  Edit<pb::RefreshResponse>("Refresh", [&](auto&) {
    if (clock.Now() >= due && !landed.exchange(true)) cloud.IncreaseSize("a", 2).IgnoreError();
  });
  CHECK(Check() ==
        Names{answered ? "NodeGroupIncreaseSize TargetLags" : "NodeGroupIncreaseSize CallFailed"});
  CHECK(AsItWas());
}

TEST_CASE_METHOD(Exercised, "an increase that is refused is not tried again") {
  Always(kIncrease, absl::ResourceExhaustedError("no stock"));
  CHECK(Check() == Names{"NodeGroupIncreaseSize CallFailed"});
  CHECK(AsItWas());
  CHECK(mutations == Texts{kIncrease});
}

TEST_CASE_METHOD(Exercised, "an increase that is never seen is left over") {
  Always(kIncrease, GENERATE(Reply(absl::DeadlineExceededError("")), Reply(std::string())));
  CHECK(Check().contains(kLeftOver));
  CHECK(report.exercise->mutations[0].may_yet_act);
  CHECK(mutations == Texts{kIncrease});
}

TEST_CASE_METHOD(Exercised,
                 "a delete that is unanswered is not repeated, nor followed by a decrease") {
  KeepTargetApart();
  habits[kDelete] = [&](const std::string& request) {
    Honest(kDelete, request).IgnoreError();
    excess = 2;
    return absl::DeadlineExceededError("");
  };
  CHECK(Check() == Names{"NodeGroupDeleteNodes NoAnswer", kLeftOver});
  CHECK(mutations == Texts{kIncrease, kDelete});
}

TEST_CASE_METHOD(Exercised, "a delete that does nothing is left over") {
  Always(kDelete, std::string());
  CHECK(Check() == Names{"NodeGroupDeleteNodes NoEffect", kLeftOver});
  CHECK(report.exercise->extra_instances.size() == 2);
}

TEST_CASE_METHOD(Exercised, "nothing is deleted if more machines come than were asked for") {
  IncreaseBy(3, std::string());
  CHECK(Check() == Names{"NodeGroupIncreaseSize WrongIncrease", kLeftOver});
  CHECK(mutations == Texts{kIncrease});
  CHECK(report.exercise->extra_instances.size() == 3);
}

TEST_CASE_METHOD(Exercised,
                 "nothing is deleted if a new machine may be an older one's replacement") {
  Edit<pb::NodeGroupIncreaseSizeResponse>(kIncrease, [&](auto&) {
    cloud.DeleteNodes("a", {{.provider_id = "cloud://a-1"}}).IgnoreError();
  });
  CHECK(Check().contains(kLeftOver));
  CHECK(mutations == Texts{kIncrease});
  CHECK(report.exercise->missing_instances == Texts{"cloud://a-1"});
}

TEST_CASE_METHOD(Exercised, "a Node that was there before is not deleted when it joins the group") {
  habits[kIncrease] = [&](const std::string&) {
    cloud.Adopt("a", nodes.back()).IgnoreError();
    return std::string();
  };
  CHECK(Check().contains(kLeftOver));
  CHECK(mutations == Texts{kIncrease});
}

TEST_CASE_METHOD(Exercised, "nothing is deleted that would take the target below where it began") {
  KeepTargetApart();
  Edit<pb::NodeGroupIncreaseSizeResponse>(kIncrease, [&](auto&) { excess = -2; });
  CHECK(Check().contains(kLeftOver));
  CHECK(mutations == Texts{kIncrease});
}

TEST_CASE_METHOD(Exercised, "reads that fail for a while do not stop the group being put back") {
  const bool for_good = GENERATE(false, true);
  const absl::Time start = clock.Now();
  habits["Refresh"] = [&](const std::string&) -> Reply {
    const bool failing =
        Machines("a").size() > 2 && (for_good || clock.Now() < start + absl::Minutes(2));
    return failing ? Reply(absl::InternalError("busy")) : std::string();
  };
  CHECK(Check() ==
        (for_good ? Names{"Refresh CallFailed", kLeftOver} : Names{"Refresh CallFailed"}));
  CHECK(AsItWas() == !for_good);
  CHECK(report.exercise->target_after.has_value() == !for_good);
  CHECK(clock.Now() - start <= options.exercise.timeout);
}

TEST_CASE_METHOD(Exercised, "an interrupted run puts the group back without waiting for a boot") {
  options.exercise.interrupted = [] { return true; };
  const absl::Time start = clock.Now();
  CHECK(Check() == Names{});
  CHECK(AsItWas());
  CHECK(clock.Now() == start);
}

}  // namespace
}  // namespace plimsoll::testing
