#include "quota/symbol.h"

#include <cstring>

#include "base/text.h"

namespace plimsoll::quota {

// Goes by the length and both ends. Strings that differ only in the middle just take turns.
inline Symbol::Entry*& SymbolTable::RecentLike(std::string_view text) {
  uint64_t head = 0;
  uint64_t tail = 0;
  if (text.size() >= sizeof(head)) {
    std::memcpy(&head, text.data(), sizeof(head));
    std::memcpy(&tail, text.data() + text.size() - sizeof(tail), sizeof(tail));
  } else if (!text.empty()) {
    for (const size_t i : {size_t{0}, text.size() / 2, text.size() - 1})
      head = head << 8 | static_cast<unsigned char>(text[i]);
  }
  const uint64_t mixed = (head + text.size()) * kGoldenRatio ^ tail;
  return recent_[(mixed ^ mixed >> 32) * kGoldenRatio >> (64 - kRecentBits)];
}

void Symbol::Forget() {
  SymbolTable& table = *entry_->table;
  table.RecentLike(entry_->text) = nullptr;
  table.entries_.erase(table.entries_.find(entry_->text));
}

Symbol::Entry* SymbolTable::FindOrAdd(std::string_view text) {
  const auto found = entries_.lazy_emplace(ToAbsl(text), [&](const auto& construct) {
    auto entry = std::make_unique<Symbol::Entry>(Symbol::Entry{std::string(text), this});
    const absl::string_view key = entry->text;
    construct(key, std::move(entry));
  });
  return found->second.get();
}

Symbol SymbolTable::Intern(std::string_view text) {
  Symbol::Entry*& recent = RecentLike(text);
  if (recent == nullptr || recent->text != text) recent = FindOrAdd(text);
  return Symbol(recent);
}

}  // namespace plimsoll::quota
