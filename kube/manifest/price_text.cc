#include "kube/manifest/price_text.h"

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "base/text.h"

namespace plimsoll::kube {
namespace {

constexpr char kDigits[] = "0123456789";

// Labels and numbers are ASCII, so these signs are all that a code page could change. The single
// bytes are those of the one that Excel saves in on Western Windows.
constexpr std::pair<std::string_view, std::string_view> kSigns[] = {
    {"$", "USD"},   {"US$", "USD"},  {"€", "EUR"},  {"\x80", "EUR"}, {"£", "GBP"},  {"\xa3", "GBP"},
    {"¥", "JPY"},   {"\xa5", "JPY"}, {"￥", "JPY"}, {"円", "JPY"},   {"元", "CNY"}, {"₹", "INR"},
    {"₩", "KRW"},   {"₽", "RUB"},  {"₺", "TRY"},  {"₪", "ILS"},    {"฿", "THB"},  {"₫", "VND"},
    {"₴", "UAH"},   {"₱", "PHP"},    {"₦", "NGN"},  {"zł", "PLN"},   {"Kč", "CZK"}, {"Ft", "HUF"},
    {"Fr.", "CHF"}, {"Rp", "IDR"},   {"R", "ZAR"},  {"kr", "kr"},    {"kr.", "kr"}, {"lei", "RON"}};

bool AreCapitals(std::string_view text) {
  return std::all_of(text.begin(), text.end(), absl::ascii_isupper);
}
bool AreDigits(std::string_view text) {
  return text.find_first_not_of(kDigits) == std::string_view::npos;
}

// "1,234,567", or in India "12,34,567". Empty if it is not so.
std::string WithoutGrouping(const std::string& whole) {
  const std::vector<std::string> groups = absl::StrSplit(whole, absl::ByAnyChar("., "));
  if (groups.size() == 1) return whole.empty() ? "0" : whole;
  const bool sized = groups.front().size() <= 3 && !groups.front().empty() &&
                     groups.front()[0] != '0' && groups.back().size() == 3 &&
                     std::all_of(groups.begin() + 1, groups.end(), [](const std::string& group) {
                       return group.size() == 2 || group.size() == 3;
                     });
  return sized ? absl::StrJoin(groups, "") : "";
}

// Returns whether it is a number.
bool ReadNumber(std::string number, PriceText& price) {
  const size_t e = std::min(number.find_first_of("eE"), number.size());
  const std::string exponent = number.substr(e);
  number.resize(e);
  std::string fraction;
  if (const size_t last = number.find_last_of(".,");
      last != std::string::npos && number.find(number[last]) == last) {
    price.mark = number[last];
    fraction = number.substr(last + 1);
    number.resize(last);
    price.ambiguous = exponent.empty() && fraction.size() == 3 && AreDigits(number) &&
                      !WithoutGrouping(number + "," + fraction).empty();
  }
  const std::string whole = WithoutGrouping(number);
  return !whole.empty() && AreDigits(whole) && AreDigits(fraction) &&
         absl::SimpleAtod(absl::StrCat(whole, ".", fraction, "0", exponent), &price.value) &&
         std::isfinite(price.value);
}

}  // namespace

std::string WithPlainSpaces(std::string_view text) {
  std::string plain = absl::StrReplaceAll(ToAbsl(text), {{"\u00a0", " "},
                                                         {"\u202f", " "},
                                                         {"\u2009", " "},
                                                         {"\u2019", " "},
                                                         {"'", " "},
                                                         {"\xa0", " "}});
  absl::StripAsciiWhitespace(&plain);
  return plain;
}

std::string CurrencyOf(std::string_view text) {
  for (const auto& [sign, code] : kSigns) {
    if (text == sign) return std::string(code);
  }
  const bool is_code = text.size() == 3 && AreCapitals(text);
  const bool is_dollar =
      text.size() <= 3 && text.ends_with('$') && AreCapitals(text.substr(0, text.size() - 1));
  return is_code || is_dollar ? std::string(text) : "";
}

bool SharesSign(std::string_view currency, std::string_view sign) {
  const auto is_among = [&](std::string_view codes) {
    return currency.size() == 3 && codes.find(currency) != std::string_view::npos;
  };
  if (sign == "$")
    return currency.ends_with('$') || is_among("ARS AUD BRL CAD CLP COP HKD MXN NZD SGD TWD");
  if (sign == "kr" || sign == "kr.") return is_among("DKK ISK NOK SEK");
  return currency == "CNY" && (sign == "¥" || sign == "￥" || sign == "\xa5");
}

absl::StatusOr<PriceText> ParsePriceText(std::string_view written) {
  const std::string text = WithPlainSpaces(written);
  const absl::Status not_a_number = absl::InvalidArgumentError("must be a number, such as 0.192");
  size_t begin = text.find_first_of(kDigits);
  if (begin == std::string::npos) return not_a_number;
  const size_t end = text.find_last_of(kDigits) + 1;
  if (begin > 0 && absl::StrContains(".,", text[begin - 1]) &&
      CurrencyOf(text.substr(0, begin)).empty())
    --begin;

  const std::string before = WithPlainSpaces(text.substr(0, begin));
  const std::string after = WithPlainSpaces(text.substr(end));
  // Accountants write a debit in brackets, or with the sign last.
  for (const char* minus : {"-", "(", "\u2212", "\u2013"}) {
    if (absl::StrContains(before, minus) || after == minus)
      return absl::InvalidArgumentError("must not be negative");
  }
  const std::string sign = before == "+" ? after : before + after;
  PriceText price = {.currency = CurrencyOf(sign), .sign = sign};
  if ((!sign.empty() && price.currency.empty()) ||
      !ReadNumber(text.substr(begin, end - begin), price))
    return not_a_number;
  return price;
}

}  // namespace plimsoll::kube
