#include "kube/devices/cel.h"

#include <string>

#include "absl/strings/str_cat.h"
#include "tests/support/catch.h"

namespace plimsoll::kube::cel {
namespace {

// "true", "false", "refused: WHY" if it does not compile, or "failed: WHY".
std::string Evaluate(const std::string& text) {
  using Type = DeviceAttribute::Type;
  const Device device = {.name = "gpu-0",
                         .attributes = {{"", "model", Type::kString, "A100-SXM"},
                                        {"", "index", Type::kInt, "3"},
                                        {"", "mig", Type::kBool, "true"},
                                        {"pci.io", "firmware", Type::kVersion, "1.10.0-rc.1"}},
                         .capacity = {{"", "memory", Quantity::FromValue(int64_t{40} << 30)}}};
  const absl::StatusOr<Program> program = Program::Compile(text);
  if (!program.ok()) return absl::StrCat("refused: ", program.status().message());
  int64_t cost = 0;
  const absl::StatusOr<bool> verdict = program->Matches("gpu.io", device, cost);
  if (!verdict.ok()) return absl::StrCat("failed: ", verdict.status().message());
  return *verdict ? "true" : "false";
}

std::string WithAttributes(const std::string& text) {
  return absl::StrCat("cel.bind(a, device.attributes['gpu.io'], ", text, ")");
}

std::string Repeat(const std::string& text, int times) {
  std::string all;
  for (int i = 0; i < times; ++i) all += text;
  return all;
}

TEST_CASE("selectors hold as the CEL specification says, and their negations do not") {
  const std::string text = GENERATE(
      "device.driver == \"gpu.io\" && !device.allowMultipleAllocations",
      "a.mig && a.index in [1, 3] && a['model'] != 'a100-sxm'",
      "1 + 2 * 3 == 7 && -7 / 2 == -3 && -7 % 2 == -1 && 0x10 == 16 && 1.5 > 1",
      "(a.index > 2 ? 'x' : 'y') == 'x'",
      "has(a.model) && !has(a.slot) && 'mig' in a && !('firmware' in a)",
      "device.attributes['other.io'].size() == 0", "a.?slot.orValue(7) == 7 && a.?index.hasValue()",
      "a.slot == 1 || true", "!(a.slot == 1 && false)",
      "a.model.lowerAscii().startsWith('a100') && a.model.matches('^A[0-9]+-') && "
      "a.model.split('-')[1] == 'SXM'",
      "size('\\u00e9') == 1 && r'\\n' == '\\\\n'",
      "[1, 2, 3].filter(x, x > 1).map(x, x * 2) == [4, 6] && [1, 2].exists_one(x, x == 2)",
      "a.exists(key, key == 'index') && [].all(x, false)",
      "device.capacity['gpu.io'].memory.compareTo(quantity('40Gi')) == 0",
      "device.capacity['gpu.io'].memory.isGreaterThan(quantity('40G'))",
      "device.attributes['pci.io'].firmware.isGreaterThan(semver('1.9.0'))",
      "device.attributes['pci.io'].firmware.isLessThan(semver('1.10.0'))");
  CAPTURE(text);
  CHECK(Evaluate(WithAttributes(text)) == "true");
  CHECK(Evaluate(WithAttributes("!(" + text + ")")) == "false");
}

TEST_CASE("a selector fails where CEL has an error") {
  const std::string text = GENERATE("a.slot == 1", "a.slot == 1 || false", "a.index / 0 == 1",
                                    "a.model > 1", "a.index", "9223372036854775807 + a.index > 0",
                                    "[1][a.index] == 1", "quantity(a.model).isInteger()");
  CAPTURE(text);
  CHECK_THAT(Evaluate(WithAttributes(text)), Catch::StartsWith("failed: "));
}

TEST_CASE("a mistake, and what is outside the subset, is refused") {
  const std::string text =
      GENERATE("", "device.driver ==", "device.driver = 'a'", "'open", "devise.driver == 'a'",
               "isURL(device.driver)", "device.driver.matches('(')", "{'a': 1}.a == 1", "1u == 1u");
  CAPTURE(text);
  CHECK_THAT(Evaluate(text), Catch::StartsWith("refused: "));
}

TEST_CASE("a selector that is too long, too deep or too costly is stopped") {
  CHECK(Evaluate("true" + std::string(kMaxLength - 4, ' ')) == "true");
  for (const std::string& text :
       {"true" + std::string(kMaxLength, ' '), Repeat("(", 4000) + "true" + Repeat(")", 4000),
        Repeat("!", 9000) + "true", "1" + Repeat("+1", 4000) + ">0",
        Repeat("true?true:", 900) + "true"}) {
    CHECK_THAT(Evaluate(text), Catch::StartsWith("refused: "));
  }
  CHECK_THAT(Evaluate(Repeat("[0,1,2,3,4,5,6,7,8,9].all(x, ", 12) + "true" + Repeat(")", 12)),
             Catch::Contains("cost"));
  CHECK_THAT(Evaluate("'aaaaaaaa'" + Repeat(".replace('a', 'aaaaaaaaaaaaaaaa')", 12) + " == ''"),
             Catch::Contains("too long"));
}

}  // namespace
}  // namespace plimsoll::kube::cel
