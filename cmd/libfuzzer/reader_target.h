// What the targets of the proto and StableHLO readers share.
#pragma once

#include "formats/hlo_text/parser.h"
#include "formats/module_file.h"
#include "ir/printing/module_printer.h"

namespace hlorun::fuzz {

// Any refusal is a fine answer to arbitrary bytes, but an internal error is not.
inline void AllowingRefusal(const auto& work) try { work(); } catch (const Error& error) {
  if (error.status() == ExitStatus::kBug) throw;
}

// A module that a reader accepts must print as HLO text that reads back as itself. From there on it
// is one that the `module` target could have met.
inline void ReadAndReprint(const InputFile& file, const ReadOptions& options = {}) {
  FileWatch watch;
  std::string text;
  AllowingRefusal([&] { text = ToString(*ReadModule(file, watch, options).module); });
  if (!text.empty())
    Check(ToString(*ParseModule({"printed", text})) == text,
          "a printed module reads back as itself");
}

}  // namespace hlorun::fuzz
