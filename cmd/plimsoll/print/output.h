#pragma once

#include <iostream>

#include "absl/status/status.h"
#include "cmd/plimsoll/print/document_writer.h"
#include "cmd/plimsoll/print/screen.h"
#include "cmd/terminal/text.h"

namespace plimsoll::cli {

// Standard output in the format that was asked for. Each part is given with both its printers.
class Output {
 public:
  explicit Output(Format format)
      : table_(format == Format::kTable),
        screen_(std::cout, WantsColour()),
        document_(std::cout, format) {}

  template <typename Show, typename Write>
  void Print(Show show, Write write) {
    if (table_) {
      show(screen_);
    } else {
      write(document_);
      document_.Flush();
    }
    std::cout.flush();
  }

  absl::Status Finish() {
    if (!table_) document_.Finish();
    return FlushOutput();
  }

 private:
  bool table_;
  Screen screen_;
  DocumentWriter document_;
};

}  // namespace plimsoll::cli
