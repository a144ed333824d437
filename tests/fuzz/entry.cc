// libFuzzer's way in. The build names the harness.

#include <cstddef>
#include <cstdint>

#include "tests/fuzz/harness.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  plimsoll::fuzz::PLIMSOLL_HARNESS({reinterpret_cast<const char*>(data), size});
  return 0;
}
