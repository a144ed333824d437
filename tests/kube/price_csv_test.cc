#include "kube/manifest/price_csv.h"

#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "tests/support/catch.h"

namespace plimsoll::kube {
namespace {

using Catch::Contains;

// "SELECTOR PRICE" for each entry, or the error.
std::string Read(std::string_view text) {
  const absl::StatusOr<PriceCsv> csv = ParsePriceCsv(text, "p.csv");
  if (!csv.ok()) return std::string(csv.status().message());
  std::string all;
  for (const auto& [selector, price] : csv->list.prices)
    absl::StrAppend(&all, all.empty() ? "" : "; ", ToString(selector), " ",
                    price ? absl::StrCat(*price) : "none");
  return all;
}

std::string Utf16(const std::string& ascii) {
  std::string bytes = "\xff\xfe";
  for (const char c : ascii) bytes += {c, '\0'};
  return bytes;
}

TEST_CASE("a sheet gives the same prices however it was saved") {
  const std::string text = GENERATE(values<std::string>({
      "type,spot,pricePerHour\nm,yes,0.07\nm,,0.192\n",
      "\ufefftype,spot,pricePerHour\r\nm,yes,0.07\r\nm,,0.192",
      "type,spot,pricePerHour\rm,yes,0.07\rm,,0.192\r",
      "sep=;\ntype;spot;pricePerHour\nm;yes;0,07\nm;;0,192\n",
      ("Price per hour,,\n\"March, 2027\",,\n,,\n"
       "type,spot,Price per hour (USD),,\nm,yes,$0.07,,\n\n m , ,\"$ 0.192 \"\n"),
      "type\tspot\tpricePerHour\nm\tyes\t0,07\u00a0€\nm\t\t0,192\u00a0€\n",
      "type;spot;pricePerHour\nm;yes;0,07\xa0\x80\nm;;EUR 0,192\n",
      ("type,spot,pricePerHour\nm,yes,\"0,07\"\n"
       "type,spot,pricePerHour\nm,,1.92E-01\nSource: our last bill\n"),
      ",type,spot,pricePerHour,Currency\n,m,yes,.07,USD\n,m,,0.192,usd\n",
      "type,spot,pricePerHour (in CAD)\nm,yes,$0.07\nm,,$0.192\n",
      "type;spot;pricePerHour;currency\nm;yes;0,07 kr;SEK\nm;;0,192 kr;SEK\n",
      Utf16("type\tspot\tpricePerHour\r\nm\tyes\t0.07\r\nm\t\t0.192\r\n"),
  }));
  CAPTURE(text);
  CHECK(Read(text) == "type=m,spot=yes 0.07; type=m 0.192");
}

TEST_CASE("thousands and decimals are told apart where the file allows") {
  CHECK(Read("a;pricePerHour\nx;1.234,5\ny;1,234\nz;1 234\n") == "a=x 1234.5; a=y 1.234; a=z 1234");
  CHECK(Read("a,pricePerHour\nx,\"1,234.50\"\ny,1.234\n") == "a=x 1234.5; a=y 1.234");
  CHECK(Read("pricePerHour\n0,5\n") == " 0.5");
}

TEST_CASE("a row with no price keeps its nodes from a later row's, and truth values match labels") {
  CHECK(Read("spot,pricePerHour\nTRUE,\n,0.2\n") == "spot in (TRUE,true) none;  0.2");
  CHECK(ParsePriceCsv("spot,pricePerHour\nyes,\n,0.2\n", "p.csv")->warnings.size() == 1);
}

TEST_CASE("a bad sheet is refused, with its row and cause") {
  const auto [text, error] = GENERATE(values<std::pair<std::string, std::string>>({
      {"a,pricePerHour\r\n\r\nx,-0.1\r\n",
       "p.csv: row 3: pricePerHour: \"-0.1\" must not be negative"},
      {"a,pricePerHour\nx,($0.10)\n", "must not be negative"},
      {"a,pricePerHour\nx,\u22120.1\n", "must not be negative"},
      {"a,pricePerHour\nx,free\n", "row 2: pricePerHour: \"free\" must be a number"},
      {"a,pricePerHour\nx,#N/A\n", "must be a number"},
      {"a,pricePerHour\nx,1k\n", "must be a number"},
      {"a,pricePerHour\nx,7¢\n", "must be a number"},
      {"a,pricePerHour\nx,0.1.2\n", "must be a number"},
      {"a,pricePerHour\nx,1e999\n", "must be a number"},
      {"a,pricePerHour\nx,$1\ny,€1\n", "row 3: is in EUR, but row 2 is in USD"},
      {"a,pricePerHour (EUR)\nx,$1\n", "row 2: is in USD, but row 1 is in EUR"},
      {"a;pricePerHour\nx;1,234\n", "row 2: pricePerHour: \"1,234\" is ambiguous"},
      {"a,pricePerHour\nx,0.5\ny,\"1,234\"\n", "row 3: pricePerHour: \"1,234\" is ambiguous"},
      {"a;pricePerHour\nx;0,5\ny;1.234\n", "row 3: pricePerHour: \"1.234\" is ambiguous"},
      {"a,pricePerHour\nx,0,19\n", "row 2: has more cells than the header"},
      {"Instance type,pricePerHour\nx,1\n",
       "the column \"Instance type\" must be named by a label key"},
      {"a,pricePerHour,currency\nx,0,19\n", "\"0,19\" is ambiguous"},
      {"a,pricePerHour,b\nx,0,192,\n,0.01,\n", "\"0,192\" is ambiguous"},
      {"a;pricePerHour;currency\nx;1;19\n", "must be a sign or a code"},
      {"a,pricePerHour (in EUR)\nx,$1\n", "row 2: is in USD, but row 1 is in EUR"},
      {"a,a,pricePerHour\nx,y,1\n", "has two columns for \"a\""},
      {"a,pricePerHour\nx y,1\n", "row 2: a: \"x y\" cannot be the value of a label"},
      {"a,price\nx,1\n", "has no header with a column named pricePerHour"},
      {"a,pricePerHour\n", "has no price under its header"},
      {std::string("PK\3\4\0\0", 6), "is not text"},
  }));
  CAPTURE(text);
  CHECK_THAT(Read(text), Contains(error));
}

}  // namespace
}  // namespace plimsoll::kube
