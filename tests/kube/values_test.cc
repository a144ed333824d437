#include <atomic>
#include <fstream>
#include <limits>
#include <set>
#include <vector>

#include "base/parallel.h"
#include "base/text.h"
#include "kube/document/document.h"
#include "kube/manifest/decode_parts.h"
#include "kube/manifest/kinds.h"
#include "tests/kube/manifests.h"

namespace plimsoll::kube {
namespace {

// Returns how many vectors there were.
int ForEachVector(const std::string& name, absl::FunctionRef<void(Field)> check) {
  std::ifstream file(PLIMSOLL_TEST_DATA "/vectors/" + name);
  simdjson::dom::parser parser;
  Document document;
  int count = 0;
  for (std::string line; std::getline(file, line); ++count) {
    CAPTURE(line);
    check(document.Open(parser.parse(line), {name}));
  }
  return count;
}

Quantity Q(std::string_view text) { return Quantity::Parse(text).value(); }

TEST_CASE("quantities agree with Kubernetes") {
  const int count = ForEachVector("quantities.jsonl", [](Field vector) {
    const std::optional<Quantity> quantity = Quantity::Parse(vector["input"].Text());
    REQUIRE(quantity.has_value() == vector["valid"].Bool());
    if (!quantity) return;
    std::set<std::string_view> wrong_in_go;
    for (const Field name : vector["artefacts"].Items()) wrong_in_go.insert(name.Text());
    if (!wrong_in_go.contains("canonical"))
      CHECK(quantity->ToString() == vector["canonical"].Text());
    if (!wrong_in_go.contains("value")) CHECK(quantity->Value() == vector["value"].Int64());
    if (!wrong_in_go.contains("milliValue")) {
      CHECK(quantity->MilliValue() == vector["milliValue"].Int64());
    }
    CHECK(Q(quantity->ToString()) == *quantity);
  });
  CHECK(count == 400);
}

TEST_CASE("huge quantities saturate instead of wrapping") {
  CHECK(Q("10E").Value() == std::numeric_limits<int64_t>::max());
  CHECK(Q("-10E").MilliValue() == std::numeric_limits<int64_t>::min());
  CHECK(Q("1000E").ToString() == "1000E");
  CHECK(Q("1e-2000000000").ToString() == "1e-9");
  Quantity sum = Q("1e2000000000");
  for (int i = 0; i < 10; ++i) sum += sum;
  CHECK(sum == Q("1e28"));
}

TEST_CASE("a sum is printed like its first term that is not zero") {
  Quantity sum;
  sum += Q("1Gi");
  sum += Q("1073741824");
  CHECK(sum.ToString() == "2Gi");
}

TEST_CASE("selectors agree with Kubernetes, in both forms") {
  const int count = ForEachVector("selectors.jsonl", [](Field vector) {
    const bool valid = vector["valid"].Bool();
    std::optional<Selector> selector;
    if (vector["string"]) {
      const absl::StatusOr<Selector> parsed = ParseSelector(vector["string"].Text());
      REQUIRE(parsed.ok() == valid);
      if (valid) selector = *parsed;
    } else {
      selector = DecodeSelector(vector["selector"]);
      REQUIRE((vector.failures() == 0) == valid);
    }
    if (!valid) return;
    const bool matches = selector && Matches(*selector, DecodeLabels(vector["labels"]));
    CHECK(matches == vector["matches"].Bool());
    if (selector) CHECK(ParseSelector(ToString(*selector)).value() == *selector);
  });
  CHECK(count == 610);
}

TEST_CASE("a broken selector says where") {
  CHECK(ParseSelector("a in (b c)").status().message() == R"x(expected "," or ")" before "c)")x");
}

TEST_CASE("durations are Go's") {
  CHECK(ParseDuration("1h30m") == absl::Minutes(90));
  CHECK(ParseDuration("1.5s") == absl::Milliseconds(1500));
  CHECK(ParseDuration("5\u00b5s") == absl::Microseconds(5));
  CHECK(ParseDuration("0") == absl::ZeroDuration());
  for (const char* text : {"", "10", "1d", "inf", "-inf", "1 h", "3000000h"}) {
    CHECK_FALSE(ParseDuration(text));
  }
}

TEST_CASE("ParallelFor does each piece once, on workers that it may use") {
  const int threads = GENERATE(1, 4);
  std::vector<int> calls(GENERATE(0, 1, 1000));
  std::atomic<bool> in_range = true;
  ParallelFor(calls.size(), threads, [&](size_t i, int worker) {
    ++calls[i];
    if (worker < 0 || worker >= threads) in_range = false;
  });
  CHECK(calls == std::vector<int>(calls.size(), 1));
  CHECK(in_range);
}

TEST_CASE("an invalid quota fails closed") {
  simdjson::dom::parser parser;
  Document document;
  const CapacityQuota quota = DecodeQuota(document.Open(parser.parse(std::string(R"({
    "metadata": {"name": "q"},
    "spec": {
      "selector": {"matchLabels": {"pool": "e2"},
                   "matchExpressions": [{"key": "zone", "operator": "Near", "values": ["a"]}]},
      "limits": {"resources": {"cpu": "2500m", "memory": "8Gi", "nodes": 9, "pods": "many"},
                 "soft": {"resources": {"memory": "4Gi"}},
                 "hard": {"resources": {"nodes": 5, "nvidia.com/gpu": -1, "t4": "1e400"}}}}})")),
                                                        {"API server"}));
  CHECK(quota.problem.starts_with("spec.selector.matchExpressions[0].operator: "));
  CHECK(ToString(quota.selector) == "pool=e2");
  CHECK(Show(quota.soft) == "cpu=2 memory=4Gi nodes=5");
  CHECK(Show(quota.hard) == "nodes=5 nvidia.com/gpu=0 t4=0");
}

}  // namespace
}  // namespace plimsoll::kube
