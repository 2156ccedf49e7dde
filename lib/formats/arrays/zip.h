// As much of ZIP as .npz needs. General libraries take several times as long as the disk does over
// stored entries, by copying them and by slow checksums, and that is most of a typical run.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace hlorun {

struct ZipEntry {
  std::string name;
  std::string_view contents;  // in the archive, or in `inflated`
  std::vector<char> inflated;
};

// Stored and deflated entries, with or without ZIP64. A damaged archive is bad input.
std::vector<ZipEntry> ReadZip(std::string_view name, std::string_view archive);

struct ZipSource {
  std::string name;
  std::vector<std::string_view> pieces;
};

// Stores the entries, with no time stamps, so that equal contents make equal files.
void WriteZip(const std::string& path, std::span<const ZipSource> entries);

}  // namespace hlorun
