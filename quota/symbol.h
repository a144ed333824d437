// Interned strings that compare by address, and leave their table with their last user.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/string_view.h"

namespace plimsoll::quota {

inline constexpr uint64_t kGoldenRatio = 0x9E3779B97F4A7C15;  // Spreads the bits of a product.

class SymbolTable;

// Must not outlive its table. The default value is null, which equals no string.
class Symbol {
 public:
  // Identifies a symbol for as long as some copy of it lives. Its order means nothing.
  using Id = const void*;

  Symbol() = default;
  Symbol(const Symbol& other) : Symbol(other.entry_) {}
  Symbol(Symbol&& other) noexcept : entry_(std::exchange(other.entry_, nullptr)) {}
  Symbol& operator=(Symbol other) noexcept {
    std::swap(entry_, other.entry_);
    return *this;
  }
  ~Symbol() {
    if (entry_ != nullptr && --entry_->users == 0) Forget();
  }

  Id id() const { return entry_; }
  const std::string& text() const { return entry_->text; }  // Not for a null symbol.

  bool operator==(const Symbol&) const = default;
  friend bool operator<(const Symbol& a, const Symbol& b) { return std::less<>()(a.id(), b.id()); }
  template <typename H>
  friend H AbslHashValue(H state, const Symbol& symbol) {
    return H::combine(std::move(state), symbol.Hash());
  }

  // No input chooses an address, so one product mixes it well enough.
  size_t Hash() const {
    const uint64_t product = reinterpret_cast<uintptr_t>(entry_) * kGoldenRatio;
    return product ^ (product >> 32);
  }

 private:
  friend class SymbolTable;

  struct Entry {
    std::string text;
    SymbolTable* table;
    size_t users = 0;
  };

  explicit Symbol(Entry* entry) : entry_(entry) {
    if (entry_ != nullptr) ++entry_->users;
  }
  void Forget();

  Entry* entry_ = nullptr;
};

struct SymbolHash {
  size_t operator()(const Symbol& symbol) const { return symbol.Hash(); }
};

template <typename T>
using SymbolMap = absl::flat_hash_map<Symbol, T, SymbolHash>;

class SymbolTable {
 public:
  SymbolTable() = default;
  SymbolTable(const SymbolTable&) = delete;
  SymbolTable& operator=(const SymbolTable&) = delete;

  Symbol Intern(std::string_view text);
  size_t size() const { return entries_.size(); }

 private:
  friend class Symbol;

  static constexpr int kRecentBits = 11;

  Symbol::Entry*& RecentLike(std::string_view text);
  Symbol::Entry* FindOrAdd(std::string_view text);

  absl::flat_hash_map<absl::string_view, std::unique_ptr<Symbol::Entry>> entries_;
  // Most strings are a few hundred keys and values, which this finds without hashing all of them.
  std::array<Symbol::Entry*, size_t{1} << kRecentBits> recent_{};
};

}  // namespace plimsoll::quota
