#include "quota/symbol.h"

#include "base/lookup.h"
#include "base/text.h"

namespace plimsoll::quota {

void Symbol::Forget() {
  auto& entries = entry_->table->entries_;
  entries.erase(entries.find(entry_->text));
}

Symbol SymbolTable::Intern(std::string_view text) {
  if (auto* found = FindOrNull(entries_, ToAbsl(text))) return Symbol(found->get());

  auto entry = std::make_unique<Symbol::Entry>(Symbol::Entry{std::string(text), this});
  Symbol symbol(entry.get());
  entries_.emplace(symbol.text(), std::move(entry));
  return symbol;
}

}  // namespace plimsoll::quota
