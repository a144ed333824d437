#include "autoscaler/actuation/ledger.h"

#include <cstdint>
#include <limits>
#include <string>

#include "autoscaler/actuation/ledger_memory.h"
#include "tests/fuzz/harness.h"

namespace plimsoll::fuzz {

void FuzzLedger(std::string_view input) {
  using autoscaler::Ledger;
  const absl::StatusOr<Ledger> ledger = autoscaler::ParseLedger(std::string(input));
  if (!ledger.ok()) return ExpectRefusal(ledger.status(), absl::StatusCode::kFailedPrecondition);
  const absl::StatusOr<Ledger> again = autoscaler::ParseLedger(autoscaler::FormatLedger(*ledger));
  Expect(again.ok() && *again == *ledger, "a written ledger reads back");
  if (const auto memory = autoscaler::DecodeMemory(ledger->memory); !memory.ok())
    ExpectRefusal(memory.status(), absl::StatusCode::kFailedPrecondition);
  Expect(ledger->serial < std::numeric_limits<int64_t>::max(), "the serial can rise");
  for (const Ledger::Request& request : ledger->requests) {
    Expect((request.delta > 0) == (request.call == Ledger::Request::Call::kIncrease),
           "an increase is charged, and nothing else is");
    Expect(request.expires != absl::InfiniteFuture() && request.expires != absl::InfinitePast(),
           "a request expires at some time");
    for (const auto& [name, amount] : request.capacity) {
      Expect(!amount.IsNegative(), "a charge frees no quota");
    }
  }
}

}  // namespace plimsoll::fuzz
