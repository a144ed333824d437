#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "plimsoll/kube/price_list.h"

namespace plimsoll::kube {

struct PriceCsv {
  PriceList list;  // It has no name, so it comes before every other.
  std::vector<std::string> warnings;
};

// Reads a table with a column for each label key, and one for pricePerHour. docs/prices.md says
// what forms it may take. A failure is InvalidArgument, and names the file, the row and the column.
absl::StatusOr<PriceCsv> ReadPriceCsv(const std::string& path);
absl::StatusOr<PriceCsv> ParsePriceCsv(std::string_view bytes, const std::string& source);
// Reads each file in turn, and appends its list and its warnings.
absl::Status AppendPriceCsvs(const std::vector<std::string>& paths, std::vector<PriceList>& lists,
                             std::vector<std::string>& warnings);

}  // namespace plimsoll::kube
