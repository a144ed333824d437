#include "kube/manifest/price_csv.h"

#include <csv.h>
#include <iconv.h>

#include <algorithm>
#include <optional>
#include <set>
#include <utility>

#include "absl/algorithm/container.h"
#include "absl/functional/function_ref.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "base/small_file.h"
#include "base/text.h"
#include "kube/manifest/input_limits.h"
#include "kube/manifest/price_text.h"

namespace plimsoll::kube {
namespace {

constexpr size_t kMostBytes = size_t{32} << 20;
constexpr size_t kMostBytesBeforeRows = size_t{64} << 10;  // Titles and the header.
constexpr size_t kMostWarnings = 5;

struct Row {
  size_t number = 1;  // As a spreadsheet numbers it.
  std::vector<std::string> cells;
};

// Excel's "Unicode Text". UCS-2 needs none of iconv's modules, which the image lacks.
std::string FromUtf16(std::string bytes) {
  const iconv_t converter = iconv_open("UTF-8//IGNORE", bytes[0] == '\xff' ? "UCS-2LE" : "UCS-2BE");
  std::string text(bytes.size() * 2, '\0');
  char* in = bytes.data();
  char* out = text.data();
  size_t in_left = bytes.size();
  size_t out_left = text.size();
  iconv(converter, &in, &in_left, &out, &out_left);
  iconv_close(converter);
  text.resize(text.size() - out_left);
  return text;
}

// Visits the rows that have text, without the empty cells at their ends, until `visit` fails. A row
// is cut short just past the limit on columns.
absl::Status ForEachRow(std::string_view text, char separator,
                        absl::FunctionRef<absl::Status(const Row&)> visit) {
  struct State {
    absl::FunctionRef<absl::Status(const Row&)> visit;
    absl::Status status;
    Row row;
    size_t empty_cells = 0;
    bool after_return = false;
  } state = {visit};
  const auto add_cell = [](void* bytes, size_t size, void* to) {
    State& own = *static_cast<State*>(to);
    std::string cell = WithPlainSpaces({static_cast<const char*>(bytes), size});
    own.after_return = false;
    if (cell.empty()) {
      ++own.empty_cells;
    } else if (std::vector<std::string>& cells = own.row.cells;
               cells.size() <= kMaxShortListItems) {
      cells.resize(std::min(cells.size() + std::exchange(own.empty_cells, 0), kMaxShortListItems));
      cells.push_back(std::move(cell));
    }
  };
  const auto end_row = [](int last, void* to) {
    State& own = *static_cast<State*>(to);
    if (std::exchange(own.after_return, last == '\r') && last == '\n') return;
    own.empty_cells = 0;
    const Row row = std::exchange(own.row, {own.row.number + 1});
    if (!row.cells.empty() && own.status.ok()) own.status = own.visit(row);
  };
  csv_parser parser;
  csv_init(&parser, CSV_REPALL_NL);
  csv_set_delim(&parser, separator);
  csv_set_space_func(&parser, [](unsigned char c) -> int { return c == ' '; });
  csv_parse(&parser, text.data(), text.size(), add_cell, end_row, &state);
  csv_fini(&parser, add_cell, end_row, &state);
  csv_free(&parser);
  return state.status;
}

// Also "Price per hour" and "pricePerHour (USD)".
bool IsPriceHeader(const std::string& cell) {
  std::string letters = absl::AsciiStrToLower(cell.substr(0, cell.find_first_of("([")));
  std::erase_if(letters, [](char c) { return c == ' ' || c == '_' || c == '-'; });
  return letters == "priceperhour";
}

std::string CurrencyInBrackets(const std::string& header) {
  const std::string rest = header.substr(std::min(header.find_first_of("(["), header.size()));
  for (const absl::string_view word : absl::StrSplit(rest, absl::ByAnyChar("()[] /,"))) {
    if (std::string currency = CurrencyOf(std::string(word)); !currency.empty()) return currency;
  }
  return "";
}

// As the "19" or "19 €" of a price that was split at its comma.
bool StartsAsDecimals(const std::string& cell) {
  return !cell.empty() && absl::ascii_isdigit(cell.front()) && ParsePriceText(cell).ok();
}

struct Header {
  char separator = 0;
  Row row;
};

// A title may name the price too, but has fewer cells. Alone, the column may have decimal commas.
std::optional<Header> FindHeader(std::string_view text) {
  std::optional<Header> best;
  for (const char separator : {';', ',', '\t', '|'}) {
    ForEachRow(text.substr(0, kMostBytesBeforeRows), separator, [&](const Row& row) {
      if (absl::c_any_of(row.cells, IsPriceHeader) &&
          (!best || row.cells.size() > best->row.cells.size()))
        best = {separator, row};
      return absl::OkStatus();
    }).IgnoreError();
  }
  return best;
}

class TableReader {
 public:
  TableReader(const std::string& source, const Header& header)
      : header_(header.row), separator_(header.separator), csv_{{.source = source}} {}

  absl::Status ReadHeader() {
    if (header_.cells.size() > kMaxShortListItems)
      return Invalid(header_, "",
                     absl::StrCat("has more columns than the limit of ", kMaxShortListItems));
    std::set<std::string> seen;
    for (size_t i = 0; i < header_.cells.size(); ++i) {
      const std::string& name = header_.cells[i];
      if (name.empty()) continue;
      if (!seen.insert(IsPriceHeader(name) ? "" : name).second)
        return Invalid(header_, "", "has two columns for " + Quote(name));
      if (IsPriceHeader(name)) {
        price_column_ = i;
        header_currency_ = CurrencyInBrackets(name);
        NoteCurrency(header_, header_currency_).IgnoreError();
      } else if (absl::EqualsIgnoreCase(name, "currency")) {
        currency_column_ = i;
      } else if (!Validate({name, Requirement::Operator::kExists}).ok()) {
        return Invalid(header_, "",
                       absl::StrCat("the column ", Quote(name),
                                    " must be named by a label key, such as "
                                    "node.kubernetes.io/instance-type, or be removed"));
      }
    }
    return absl::OkStatus();
  }

  absl::Status ReadRow(const Row& row) {
    if (row.cells == header_.cells) return absl::OkStatus();  // As where two files were joined.
    if (row.cells.size() > header_.cells.size())
      return Invalid(
          row, "",
          "has more cells than the header; put a price that has a decimal comma in quotes");
    if (csv_.list.prices.size() == kMaxPrices)
      return Invalid(row, "", absl::StrCat("is past the limit of ", kMaxPrices, " prices"));
    const absl::StatusOr<Selector> selector = SelectorOf(row);
    if (price_column_ >= row.cells.size() || row.cells[price_column_].empty()) {
      // Its nodes must not take a later row's price. One that selects nothing is a note.
      const bool selects = selector.ok() && !selector->requirements.empty();
      if (selects) csv_.list.prices.push_back({*selector});
      if (csv_.warnings.size() < kMostWarnings)
        csv_.warnings.emplace_back(Invalid(row, "",
                                           selects
                                               ? "has no price, so this file gives its nodes none"
                                               : "has no price, and is skipped")
                                       .message());
      return absl::OkStatus();
    }
    const std::string& text = row.cells[price_column_];
    const absl::StatusOr<PriceText> price = ParsePriceText(text);
    if (!price.ok())
      return Invalid(row, header_.cells[price_column_],
                     absl::StrCat(Quote(text), " ", price.status().message()));
    if (!selector.ok()) return selector.status();
    if (separator_ == ',' && price->mark == 0 && price_column_ + 1 < row.cells.size() &&
        StartsAsDecimals(row.cells[price_column_ + 1]))
      return Invalid(row, header_.cells[price_column_],
                     Quote(text + "," + row.cells[price_column_ + 1]) +
                         " is ambiguous: it may be one price with a decimal comma. Put it in "
                         "quotes, or make the price the last column");
    absl::Status status = NoteCurrencies(row, *price);
    const bool comma = price->mark == ',';
    if (price->mark != 0 && !price->ambiguous) (comma ? has_comma_ : has_point_) = true;
    if (std::optional<Row>& first = comma ? unsure_comma_ : unsure_point_;
        price->ambiguous && !first)
      first = row;
    csv_.list.prices.push_back({*selector, price->value});
    return status;
  }

  // 1,234 is read by what the file's other prices show. A point is a decimal point unless they
  // differ.
  absl::StatusOr<PriceCsv> Finish() && {
    const std::optional<Row> unsure = unsure_comma_ && (!has_comma_ || has_point_) ? unsure_comma_
                                      : has_comma_                                 ? unsure_point_
                                                                                   : std::nullopt;
    if (unsure) {
      return Invalid(*unsure, header_.cells[price_column_],
                     Quote(unsure->cells[price_column_]) +
                         " is ambiguous: its mark may be a decimal mark or set off thousands. Give "
                         "it a fourth decimal place, or leave the mark out");
    }
    if (absl::c_none_of(csv_.list.prices, [](const PriceList::Entry& entry) {
          return entry.price_per_hour.has_value();
        }))
      return absl::InvalidArgumentError(csv_.list.source + ": has no price under its header");
    return std::move(csv_);
  }

 private:
  absl::Status Invalid(const Row& row, const std::string& column,
                       const std::string& problem) const {
    return absl::InvalidArgumentError(absl::StrCat(csv_.list.source, ": row ", row.number, ": ",
                                                   Printable(column), column.empty() ? "" : ": ",
                                                   problem));
  }

  absl::StatusOr<Selector> SelectorOf(const Row& row) const {
    Selector selector;
    for (size_t i = 0; i < row.cells.size(); ++i) {
      const std::string& value = row.cells[i];
      if (i == price_column_ || i == currency_column_ || value.empty()) continue;
      if (header_.cells[i].empty())
        return Invalid(row, "", Quote(value) + " is in a column that has no header");
      Requirement& term = selector.requirements.emplace_back(
          Requirement{header_.cells[i], Requirement::Operator::kIn, {value}});
      if (!Validate(term).ok())
        return Invalid(row, header_.cells[i], Quote(value) + " cannot be the value of a label");
      // A spreadsheet takes true for a truth value, and saves it in capitals.
      if (value == "TRUE" || value == "FALSE") term.values.push_back(absl::AsciiStrToLower(value));
    }
    return selector;
  }

  absl::Status NoteCurrencies(const Row& row, const PriceText& price) {
    std::string declared = header_currency_;
    if (currency_column_ < row.cells.size() && !row.cells[currency_column_].empty()) {
      const std::string& cell = row.cells[currency_column_];
      declared = CurrencyOf(cell);
      if (declared.empty()) declared = CurrencyOf(absl::AsciiStrToUpper(cell));
      if (declared.empty())
        return Invalid(row, header_.cells[currency_column_],
                       Quote(cell) + " must be a sign or a code, such as USD");
    }
    absl::Status status = NoteCurrency(row, declared);
    if (!SharesSign(declared, price.sign)) status.Update(NoteCurrency(row, price.currency));
    return status;
  }

  absl::Status NoteCurrency(const Row& row, const std::string& currency) {
    if (currency.empty() || currency == currency_) return absl::OkStatus();
    if (!currency_.empty()) {
      return Invalid(
          row, "",
          absl::StrCat("is in ", Printable(currency), ", but row ", currency_row_, " is in ",
                       Printable(currency_), "; all prices must be in one currency"));
    }
    currency_ = currency;
    currency_row_ = row.number;
    return absl::OkStatus();
  }

  const Row& header_;
  const char separator_;
  PriceCsv csv_;
  size_t price_column_ = 0;
  size_t currency_column_ = SIZE_MAX;
  std::string header_currency_;
  std::string currency_;
  size_t currency_row_ = 0;
  bool has_comma_ = false;  // As a decimal mark, beyond doubt.
  bool has_point_ = false;
  std::optional<Row> unsure_comma_;
  std::optional<Row> unsure_point_;
};

}  // namespace

absl::StatusOr<PriceCsv> ParsePriceCsv(std::string_view bytes, const std::string& source) {
  if (bytes.starts_with("\xff\xfe") || bytes.starts_with("\xfe\xff"))
    return ParsePriceCsv(FromUtf16(std::string(bytes)), source);
  if (bytes.starts_with("\ufeff")) bytes.remove_prefix(std::string_view("\ufeff").size());
  const std::optional<Header> header = FindHeader(bytes);
  if (!header) {
    const bool is_text = bytes.find('\0') == std::string_view::npos;
    return absl::InvalidArgumentError(source +
                                      (is_text ? ": has no header with a column named pricePerHour"
                                               : ": is not text; save the sheet as CSV in UTF-8"));
  }
  TableReader reader(source, *header);
  if (absl::Status read = reader.ReadHeader(); !read.ok()) return read;
  const absl::Status read = ForEachRow(bytes, header->separator, [&](const Row& row) {
    return row.number > header->row.number ? reader.ReadRow(row) : absl::OkStatus();
  });
  if (!read.ok()) return read;
  return std::move(reader).Finish();
}

absl::StatusOr<PriceCsv> ReadPriceCsv(const std::string& path) {
  const absl::StatusOr<std::string> bytes = ReadSmallFile(path, kMostBytes);
  if (!bytes.ok())
    return absl::InvalidArgumentError(
        absl::StrCat(Printable(path), ": ", bytes.status().message()));
  return ParsePriceCsv(*bytes, Printable(path));
}

absl::Status AppendPriceCsvs(const std::vector<std::string>& paths, std::vector<PriceList>& lists,
                             std::vector<std::string>& warnings) {
  for (const std::string& path : paths) {
    absl::StatusOr<PriceCsv> csv = ReadPriceCsv(path);
    if (!csv.ok()) return csv.status();
    lists.push_back(std::move(csv->list));
    warnings.insert(warnings.end(), csv->warnings.begin(), csv->warnings.end());
  }
  return absl::OkStatus();
}

}  // namespace plimsoll::kube
