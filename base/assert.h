#pragma once

#include <cstdio>
#include <cstdlib>

namespace plimsoll {

// Ends the program, in every build, if an invariant is broken. A restart goes on from the ledger,
// which is safer than acting on a wrong picture. Bad input is never a matter for this.
inline void Assert(bool holds, const char* invariant, const char* file = __builtin_FILE(),
                   int line = __builtin_LINE()) {
  if (holds) [[likely]]
    return;
  std::fprintf(stderr, "%s:%d: broken invariant: %s\n", file, line, invariant);
  std::abort();
}

}  // namespace plimsoll
