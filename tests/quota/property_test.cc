#include <algorithm>
#include <map>
#include <optional>
#include <random>
#include <set>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "plimsoll/quota/tracker.h"
#include "quota/accounts.h"
#include "quota/charge_table.h"
#include "quota/symbol.h"
#include "tests/quota/reference_tracker.h"
#include "tests/quota/shorthand.h"
#include "tests/support/catch.h"

namespace plimsoll::quota {
namespace {

using Operator = kube::Requirement::Operator;
using State = ReferenceTracker::State;
using Verdict = ReferenceTracker::Verdict;

std::string Show(const std::optional<Verdict>& verdict) {
  if (!verdict) return "fits";
  return absl::StrCat(verdict->quota, " ", verdict->resource, verdict->hard ? " hard " : " soft ",
                      verdict->limit, " used ", verdict->used, " needed ", verdict->needed);
}

std::string Show(const Refusal& refusal) {
  const auto units = [&](const kube::Quantity& quantity) {
    return ReferenceTracker::Units(refusal.resource, quantity);
  };
  return Show(Verdict{refusal.quota, refusal.resource, refusal.hard, units(refusal.limit),
                      units(refusal.used), units(refusal.needed)});
}

TrackerOptions OptionsFor(int seed) {
  TrackerOptions options{
      .exclude = [](const kube::Node& node) { return node.meta.labels.contains("surge"); },
      .gpu_label = "gpu"};
  if (seed % 3 == 0) {
    options.totals = {.max_nodes = 150, .cores = {.max = 700}, .gpus = {{"t4", {.max = 30}}}};
  }
  return options;
}

struct AccountCharge {
  uint32_t account;
  int64_t amount;
};

// What the table charges to all accounts in use.
std::vector<std::vector<AccountCharge>> ChargesByRow(const Accounts& accounts, ChargeTable& table) {
  constexpr size_t kFirstNumber = 60;  // So that a few accounts span two words.
  std::vector<uint32_t> in_use;
  const std::vector<Account> all = accounts.All();
  for (uint32_t account = 0; account < all.size(); ++account) {
    if (all[account].soft != kUnlimited) in_use.push_back(account);
  }
  std::sort(in_use.begin(), in_use.end(), [&](uint32_t a, uint32_t b) {
    return accounts.ResourceOf(a) < accounts.ResourceOf(b);
  });
  std::vector<std::vector<AccountCharge>> rows;
  for (const std::vector<Charge>& charges : table.ChargesTo(in_use, kFirstNumber)) {
    rows.emplace_back();
    for (const Charge& charge : charges) {
      for (const uint32_t number : charge.accounts)
        rows.back().push_back({in_use.at(number - kFirstNumber), charge.amount});
    }
  }
  return rows;
}

// Gives both trackers the same random events, and compares their answers.
class Trial {
 public:
  explicit Trial(int seed)
      : random_(seed),
        // Every fourth cluster is larger than one word of a bitset.
        node_names_(seed % 4 == 0 ? 150 : 8),
        fast_(OptionsFor(seed)),
        plain_(OptionsFor(seed)) {
    for (int i = 0; i < 4; ++i) SetQuota();
    for (int i = 0; i < node_names_; ++i) SetNode();
  }

  void Step() {
    const int event = Below(20);
    if (event < 3) return SetQuota();
    if (event < 4) return RemoveQuota();
    if (event < 8) return SetNode();
    if (event < 10) return RemoveNode();
    if (event < 11) return SetUpcoming();
    if (event < 13) return Reserve();
    if (event < 15) return Settle();
    if (event < 17) return CompareHeadroom();
    if (event < 18) return CompareCharges();
    CompareStatus();
  }

  // The table matches many nodes at once, and QuotasOfVariant one at a time.
  void CompareTable() {
    Tracker tracker;
    for (int i = 0; i < 100; ++i) {
      kube::CapacityQuota quota =
          shorthand::Quota(absl::StrCat(i), "", OneOf({"cpu=1", "nodes=1"}));
      for (int j = Below(4); j > 0; --j) quota.selector.requirements.push_back(AnyRequirement());
      tracker.SetQuota(quota);
    }
    std::vector<kube::Node> nodes(128);
    std::vector<Variant> variants(nodes.size());
    for (size_t i = 0; i < nodes.size(); ++i)
      variants[i] = {&(nodes[i] = AnyNode()), {AnyKey(), OneOf({"none", AnyKey()})}};

    const Accounts accounts(tracker);
    ChargeTable table = accounts.OfVariants(variants);
    const auto rows = ChargesByRow(accounts, table);
    std::vector<std::optional<size_t>> first_over(100);
    for (size_t row = 0; row < rows.size(); ++row) {
      std::multiset<std::string> got;
      for (const auto [account, amount] : rows[row]) {
        got.insert(accounts.Describe(account, Bound::kSoft, 0, 0).quota);
        if (amount > 4000 && !first_over[account]) first_over[account] = row;
      }
      const std::vector<std::string> want = accounts.QuotasOfVariant(variants[row]);
      REQUIRE(got == std::multiset<std::string>(want.begin(), want.end()));
    }
    for (uint32_t account = 0; account < first_over.size(); ++account)
      REQUIRE(table.FirstRowOver(account, 4000) == first_over[account]);
  }

 private:
  int Below(int bound) { return static_cast<int>(random_() % bound); }
  std::string OneOf(const std::vector<std::string>& choices) {
    return choices[random_() % choices.size()];
  }
  std::string AnyKey() { return OneOf({"pool", "zone", "rack", "kubernetes.io/hostname"}); }
  std::string AnyValue() { return OneOf({"1", "2", "3", "x"}); }
  Bound AnyBound() { return Below(2) == 0 ? Bound::kSoft : Bound::kHard; }

  kube::Node AnyNode() {
    kube::Node node = shorthand::Node(
        absl::StrCat("node-", Below(node_names_)),
        OneOf({"", "", "", "gpu=t4", "gpu=a100", "surge=true", "type=virtual-kubelet"}),
        OneOf({"cpu=4,memory=16Gi", "cpu=1500m,memory=2Gi", "cpu=8,nvidia.com/gpu=2",
               "cpu=2,memory=0,nvidia.com/gpu=0", ""}));
    for (int i = Below(5); i > 0; --i) {
      const std::string key = AnyKey();
      node.meta.labels[key] = AnyValue();
    }
    return node;
  }

  kube::Requirement AnyRequirement() {
    kube::Requirement term{AnyKey(), static_cast<Operator>(Below(8) % 6)};
    if (term.op == Operator::kGt || term.op == Operator::kLt) term.values = {"2"};
    if (term.op == Operator::kIn || term.op == Operator::kNotIn) {
      term.values = {AnyValue(), AnyValue()};
    }
    return term;
  }

  void SetQuota() {
    kube::CapacityQuota quota{.meta = {.name = absl::StrCat("quota-", Below(8))}};
    for (int i = Below(3); i > 0; --i) quota.selector.requirements.push_back(AnyRequirement());
    for (const std::string resource : {"nodes", "cpu", "memory", "nvidia.com/gpu", "t4"}) {
      const int64_t unit = resource == "memory" ? int64_t{1} << 32 : 1;
      const int64_t soft = Below(4 * node_names_) * unit;
      if (Below(3) == 0) quota.soft[resource] = kube::Quantity::FromValue(soft);
      if (Below(4) == 0) quota.hard[resource] = kube::Quantity::FromValue(soft + Below(4) * unit);
    }
    fast_.SetQuota(quota);
    plain_.quotas[quota.meta.name] = quota;
  }

  void RemoveQuota() {
    const std::string name = absl::StrCat("quota-", Below(8));
    fast_.RemoveQuota(name);
    plain_.quotas.erase(name);
    REQUIRE_FALSE(fast_.StatusOf(name).has_value());
  }

  void SetNode() {
    const kube::Node node = AnyNode();
    const bool managed = Below(2) == 0;
    const kube::Node group_template = managed ? AnyNode() : kube::Node();
    fast_.SetNode(node, managed ? &group_template : nullptr);
    plain_.machines[node.meta.name] = {node, group_template};
  }

  void RemoveNode() {
    const std::string name = AnyNode().meta.name;
    fast_.RemoveNode(name);
    plain_.machines.erase(name);
  }

  void SetUpcoming() {
    const std::string group = OneOf({"group-a", "group-b"});
    const kube::Node node = AnyNode();
    const int count = Below(4);
    fast_.SetUpcoming(group, node, count);
    plain_.machines[group] = {node, {}, count, State::kUpcoming};
  }

  void Reserve() {
    const kube::Node node = AnyNode();
    const int count = Below(5);
    const Bound bound = AnyBound();
    auto answer = fast_.Reserve(node, count, bound);
    const auto* refusal = std::get_if<Refusal>(&answer);
    REQUIRE((refusal ? Show(*refusal) : "fits") == Show(plain_.Refuse(node, count, bound)));
    if (refusal != nullptr) return;
    const std::string name = absl::StrCat("request-", Below(4));
    Release(name);
    held_.insert_or_assign(name, std::get<Reservation>(std::move(answer)));
    plain_.machines[name] = {node, {}, count, State::kReserved};
  }

  void Release(const std::string& name) {
    if (!committed_.contains(name)) return;
    fast_.Release(committed_[name]);
    committed_.erase(name);
  }

  void Settle() {
    const std::string name = absl::StrCat("request-", Below(4));
    if (held_.contains(name) && Below(3) > 0) {
      committed_[name] = std::move(held_.at(name)).Commit();
      plain_.machines[name].state = State::kUpcoming;
    } else {
      Release(name);
      plain_.machines.erase(name);
    }
    held_.erase(name);
  }

  void CompareHeadroom() {
    const kube::Node node = AnyNode();
    const Bound bound = AnyBound();
    const Headroom headroom = fast_.HeadroomFor(node, bound);
    if (!headroom.binding) {
      REQUIRE(headroom.nodes == INT64_MAX);
      REQUIRE(plain_.Charges({node, {}, 1, State::kReserved}, bound).empty());
      return;
    }
    REQUIRE(Show(plain_.Refuse(node, headroom.nodes, bound)) == "fits");
    REQUIRE(Show(plain_.Refuse(node, headroom.nodes + 1, bound)) == Show(*headroom.binding));
  }

  void CompareCharges() {
    const Accounts accounts(fast_);
    const auto compare = [&](ChargeTable table, const ReferenceTracker::Machines& node) {
      std::vector<AccountCharge> charges = ChargesByRow(accounts, table).at(0);
      std::sort(charges.begin(), charges.end(), [&](AccountCharge a, AccountCharge b) {
        return accounts.Precedes(a.account, b.account);
      });
      const std::vector<Account> all = accounts.All();
      std::vector<std::string> got, want;
      for (const AccountCharge& charge : charges) {
        got.push_back(Show(accounts.Describe(charge.account, Bound::kSoft, all[charge.account].used,
                                             charge.amount)));
      }
      for (const Verdict& charge : plain_.Charges(node, Bound::kSoft)) want.push_back(Show(charge));
      REQUIRE(got == want);
    };
    const kube::Node node = AnyNode();
    compare(accounts.OfVariants({{&node}}), {node, {}, 1, State::kReserved});
    const bool known = plain_.machines.contains(node.meta.name);
    compare(accounts.OfRegisteredNodes({node.meta.name}),
            known ? plain_.machines[node.meta.name] : ReferenceTracker::Machines{.count = 0});
  }

  void CompareStatus() {
    for (const auto& [name, quota] : plain_.quotas) {
      kube::CapacityQuota::Status status = fast_.StatusOf(name).value();
      REQUIRE(status.used.size() == ReferenceTracker::LimitedBy(quota).size());
      for (const auto& [resource, used] : status.used) {
        CAPTURE(name, resource);
        REQUIRE(ReferenceTracker::Units(resource, used) ==
                plain_.Used(quota.selector, resource, State::kRegistered));
        REQUIRE(ReferenceTracker::Units(resource, status.upcoming[resource]) ==
                plain_.Used(quota.selector, resource, State::kUpcoming));
      }
    }
  }

  std::mt19937_64 random_;
  int node_names_;
  Tracker fast_;
  ReferenceTracker plain_;
  std::map<std::string, Reservation> held_;
  std::map<std::string, RequestId> committed_;
};

TEST_CASE("the tracker answers as the plain one does, whatever happens in whatever order") {
  const int seed = GENERATE(range(0, 24));
  CAPTURE(seed);
  Trial trial(seed);
  for (int step = 0; step < (seed % 4 == 0 ? 60 : 300); ++step) trial.Step();
}

TEST_CASE("a table charges each variant as the tracker does, with labels that may not come") {
  const int seed = GENERATE(range(1, 4));
  CAPTURE(seed);
  Trial(seed).CompareTable();
}

TEST_CASE("accounts do not pile up as quotas come and go") {
  Tracker tracker;
  for (int i = 0; i < 100; ++i) {
    tracker.SetQuota(shorthand::Quota(absl::StrCat("q", i), absl::StrCat("rack=", i), "cpu=1"));
    tracker.RemoveQuota(absl::StrCat("q", i - 1));
  }
  CHECK(Accounts(tracker).All().size() == 2);
}

TEST_CASE("a string leaves the symbol table with its last user") {
  SymbolTable table;
  Symbol first = table.Intern("rack-1");
  Symbol second = table.Intern("rack-1");
  CHECK(first == second);
  first = Symbol();
  CHECK(table.size() == 1);
  second = Symbol();
  CHECK(table.size() == 0);
}

}  // namespace
}  // namespace plimsoll::quota
