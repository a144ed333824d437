#pragma once

#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "kube/devices/cel_value.h"

namespace plimsoll::kube::cel {

struct Expression {
  enum class Kind : uint8_t {
    kConstant,
    kVariable,
    kList,
    kCall,
    kMatches,
    kIndex,  // A field is an index by its name, here and in the next two.
    kOptionalIndex,
    kHas,
    kAnd,
    kOr,
    kConditional,
    // The last operand of these sees one more variable: the first, or each of its items.
    kBind,
    kAll,
    kExists,
    kExistsOne,
    kFilter,
    kMap,
  };

  Kind kind = Kind::kConstant;
  std::vector<Expression> operands;
  Value constant;
  size_t variable = 0;  // Counted from the outermost, which is `device`.
  Function function = nullptr;
  std::shared_ptr<const re2::RE2> pattern;
  int depth = 1;
};

absl::StatusOr<Expression> Parse(std::string_view text);

}  // namespace plimsoll::kube::cel
