// The fuzzers' seeds, and each input that has ever failed one, through the same harnesses.

#include <filesystem>
#include <fstream>
#include <map>
#include <sstream>
#include <string>

#include "tests/fuzz/harness.h"
#include "tests/support/catch.h"

namespace plimsoll::fuzz {
namespace {

namespace fs = std::filesystem;

TEST_CASE("each parser's properties hold for its seeds") {
  const std::map<std::string, void (*)(std::string_view)> harnesses = {
      {"cel", FuzzCel},
      {"duration", FuzzDuration},
      {"ledger", FuzzLedger},
      {"manifest", FuzzManifest},
      {"quantity", FuzzQuantity},
      {"selector", FuzzSelector},
      {"template_node", FuzzTemplateNode},
      {"watch", FuzzWatch}};
  for (const auto& named : harnesses) {
    const fs::path folder = fs::path(PLIMSOLL_FUZZ_SEEDS) / named.first;
    REQUIRE(!fs::is_empty(folder));
    for (const fs::directory_entry& seed : fs::directory_iterator(folder)) {
      CAPTURE(seed.path());
      std::stringstream input;
      input << std::ifstream(seed.path()).rdbuf();
      CHECK_NOTHROW(named.second(input.str()));
    }
  }
}

}  // namespace
}  // namespace plimsoll::fuzz
