// Compares savings with the best there are, on clusters small enough to search in full. The best
// may use any packing, though kube-scheduler would not find it.
#include <algorithm>
#include <cstdint>
#include <limits>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "tests/planner/story.h"
#include "tests/support/catch.h"
#include "tests/support/plans.h"
#include "tests/support/random_cluster.h"

namespace plimsoll::story {
namespace {

constexpr int kSeeds = 300;
constexpr size_t kMostPods = 10;
constexpr double kTolerance = 1e-9;

struct Size {
  int cpus = 0;
  int gibibytes = 0;

  bool Holds(Size other) const { return other.cpus <= cpus && other.gibibytes <= gibibytes; }
  Size operator+(Size other) const { return {cpus + other.cpus, gibibytes + other.gibibytes}; }
  Size operator-(Size other) const { return {cpus - other.cpus, gibibytes - other.gibibytes}; }
};

struct Machine {
  Size size;
  double price = 0;
  std::vector<Size> pods;
  Size used;
};

struct Puzzle {
  std::vector<Machine> kinds;
  std::vector<Machine> nodes;
  std::vector<Size> pods;
  Cluster cluster;
};

Puzzle RandomPuzzle(int seed) {
  testing::Dice dice(seed);
  Puzzle puzzle;
  for (const int cpus : {4, 8, 16}) {
    puzzle.kinds.push_back({{cpus, 4 * cpus}, cpus * dice.Between(8, 12) / 200.0});
    puzzle.cluster.Group(absl::StrCat("g", cpus), cpus, puzzle.kinds.back().price);
  }
  for (int i = dice.Between(3, 6); i > 0 && puzzle.pods.size() < kMostPods; --i) {
    Machine node = dice.OneOf(puzzle.kinds);
    std::vector<kube::Pod> pods;
    for (int j = dice.Between(1, 3); j > 0 && puzzle.pods.size() < kMostPods; --j) {
      const Size pod = {dice.Between(1, 4), dice.Between(1, 12)};
      if (!node.size.Holds(node.used + pod)) continue;
      node.used = node.used + pod;
      node.pods.push_back(pod);
      puzzle.pods.push_back(pod);
      pods.push_back(App("web", absl::StrCat(pod.cpus)));
      pods.back().spec.containers[0].requests["memory"] = Q(absl::StrCat(pod.gibibytes, "Gi"));
    }
    puzzle.cluster.Node(absl::StrCat("n", i), absl::StrCat("g", node.size.cpus), pods);
    puzzle.nodes.push_back(node);
  }
  return puzzle;
}

// The least price of any nodes that hold all the pods. Sets of pods are bit masks.
double CheapestFleet(const Puzzle& puzzle) {
  const uint32_t sets = 1U << puzzle.pods.size();
  std::vector<double> least(sets, std::numeric_limits<double>::infinity());
  for (uint32_t set = 1; set < sets; ++set) {
    Size total;
    for (size_t i = 0; i < puzzle.pods.size(); ++i) {
      if ((set >> i & 1U) != 0) total = total + puzzle.pods[i];
    }
    double& price = least[set];
    for (const Machine& kind : puzzle.kinds) {
      if (kind.size.Holds(total)) price = std::min(price, kind.price);
    }
    for (uint32_t part = (set - 1) & set; part > set / 2; part = (part - 1) & set)
      price = std::min(price, least[part] + least[set ^ part]);
  }
  return least.back();
}

bool Packs(const std::vector<Size>& pods, size_t next, std::vector<Size>& rooms) {
  if (next == pods.size()) return true;
  for (Size& room : rooms) {
    if (!room.Holds(pods[next])) continue;
    room = room - pods[next];
    if (Packs(pods, next + 1, rooms)) return true;
    room = room + pods[next];
  }
  return false;
}

// The highest price of any half-empty nodes whose pods the other nodes can hold.
double BestRemoval(const Puzzle& puzzle) {
  double best = 0;
  for (uint32_t set = 0; set < 1U << puzzle.nodes.size(); ++set) {
    std::vector<Size> pods;
    std::vector<Size> rooms;
    double price = 0;
    for (size_t i = 0; i < puzzle.nodes.size(); ++i) {
      const Machine& node = puzzle.nodes[i];
      if ((set >> i & 1U) != 0 && node.size.Holds(node.used + node.used)) {
        pods.insert(pods.end(), node.pods.begin(), node.pods.end());
        price += node.price;
      } else {
        rooms.push_back(node.size - node.used);
      }
    }
    if (price > best && Packs(pods, 0, rooms)) best = price;
  }
  return best;
}

// What is saved by planning and applying, at most so many times.
double Saving(Cluster cluster, int rounds) {
  const double start = testing::CostOf(cluster.state);
  for (int round = 0; round < rounds; ++round) {
    const Plan plan = cluster.MakePlan();
    if (!testing::ChangesNodes(plan)) break;
    cluster.state = testing::Applied(cluster.state, plan, absl::StrCat("round", round));
  }
  return start - testing::CostOf(cluster.state);
}

// Run it with --success to see the figures.
TEST_CASE("savings come close to the best that a full search finds") {
  struct Row {
    bool consolidate;
    int rounds;
    double floor;
  };
  const Row row = GENERATE(Row{false, 1, 0.9}, Row{true, 1, 0.92}, Row{true, 10, 0.94});
  double found = 0;
  double best = 0;
  int matched = 0;
  for (int seed = 0; seed < kSeeds; ++seed) {
    Puzzle puzzle = RandomPuzzle(seed);
    puzzle.cluster.options.replace.consolidate = row.consolidate;
    const double saving = Saving(puzzle.cluster, row.rounds);
    const double most = row.consolidate
                            ? testing::CostOf(puzzle.cluster.state) - CheapestFleet(puzzle)
                            : BestRemoval(puzzle);
    if (saving > most + kTolerance) FAIL("seed " << seed << " saves more than can be saved");
    found += saving;
    best += most;
    matched += saving > most - kTolerance ? 1 : 0;
  }
  INFO(absl::StrFormat("consolidate=%d, %d rounds: %.1f%% of the best, and all of it in %d of %d",
                       row.consolidate, row.rounds, 100 * found / best, matched, kSeeds));
  CHECK(found / best >= row.floor);
}

}  // namespace
}  // namespace plimsoll::story
