#include "formats/arrays/zip.h"

#include <libdeflate.h>

#include <cstring>
#include <deque>
#include <memory>
#include <utility>

#include "support/file.h"
#include "support/threads.h"

namespace hlorun {
namespace {

constexpr std::string_view kLocalMagic = "PK\3\4", kCentralMagic = "PK\1\2", kEndMagic = "PK\5\6";
constexpr std::string_view kEnd64Magic = "PK\6\6", kLocatorMagic = "PK\6\7";
constexpr uint64_t kStored = 0, kDeflated = 8, kZip64Field = 1, kZip64Version = 45,
                   kFirstDate = 0x21;
constexpr uint64_t kSeeZip64 = UINT32_MAX;

// Little-endian fields, read in turn.
class Reader {
 public:
  Reader(std::string_view name, std::string_view bytes, uint64_t offset)
      : name_(name), rest_(bytes) {
    Take(offset);
  }

  void Require(bool holds, std::string_view fault) const {
    if (!holds) BadInput({}, "cannot read {} as .npz: {}", name_, fault);
  }
  bool empty() const { return rest_.empty(); }

  std::string_view Take(uint64_t size) {
    Require(size <= rest_.size(), "it is cut short");
    return std::exchange(rest_, rest_.substr(size)).substr(0, size);
  }

  uint64_t Number(size_t size, size_t skipped = 0) {
    uint64_t value = 0;
    Take(skipped);
    std::memcpy(&value, Take(size).data(), size);
    return value;
  }

  Reader& Expect(std::string_view magic) {
    Require(Take(magic.size()) == magic, "its directory is damaged");
    return *this;
  }

 private:
  std::string_view name_, rest_;
};

// Returns the entry's checksum.
uint32_t ReadEntry(std::string_view name, std::string_view archive, Reader& directory,
                   ZipEntry& entry) {
  constexpr uint64_t kBestCompression = 1100;
  const uint64_t method = directory.Expect(kCentralMagic).Number(2, 6),
                 checksum = directory.Number(4, 4);
  uint64_t packed_size = directory.Number(4), size = directory.Number(4);
  const uint64_t name_size = directory.Number(2), extra_size = directory.Number(2),
                 comment_size = directory.Number(2);
  uint64_t offset = directory.Number(4, 8);
  entry.name = directory.Take(name_size);
  for (Reader extra(name, directory.Take(extra_size), 0); !extra.empty();) {
    const uint64_t kind = extra.Number(2);
    Reader field(name, extra.Take(extra.Number(2)), 0);
    for (uint64_t* value : {&size, &packed_size, &offset})
      *value = kind == kZip64Field && *value == kSeeZip64 ? field.Number(8) : *value;
  }
  directory.Take(comment_size);

  Reader local(name, archive, offset);
  const uint64_t local_name_size = local.Expect(kLocalMagic).Number(2, 22);
  local.Take(local_name_size + local.Number(2));
  entry.contents = local.Take(packed_size);
  if (method == kStored) return checksum;
  local.Require(method == kDeflated && size / kBestCompression <= packed_size,
                "it is compressed in an unknown way");
  entry.inflated.resize(size);
  const std::unique_ptr<libdeflate_decompressor, void (*)(libdeflate_decompressor*)> inflater(
      libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  local.Require(
      libdeflate_deflate_decompress(inflater.get(), entry.contents.data(), packed_size,
                                    entry.inflated.data(), size, nullptr) == LIBDEFLATE_SUCCESS,
      "its compressed data is damaged");
  entry.contents = {entry.inflated.data(), size};
  return checksum;
}

// Its magic may stand again in its own fields, or in its comment. The true one ends the archive.
size_t FindEndRecord(std::string_view archive) {
  constexpr size_t kRecordSize = 22, kLongestComment = UINT16_MAX;
  if (archive.size() < kRecordSize) return std::string_view::npos;
  const size_t last = archive.size() - kRecordSize;
  for (size_t comment_size = 0; comment_size <= std::min(last, kLongestComment); ++comment_size) {
    Reader record("", archive, last - comment_size);
    if (record.Take(kEndMagic.size()) == kEndMagic && record.Number(2, 16) == comment_size)
      return last - comment_size;
  }
  return archive.rfind(kEndMagic, last);  // something was appended
}

// Each field is a value and its size.
std::string Fields(std::string_view start,
                   std::initializer_list<std::pair<uint64_t, size_t>> fields) {
  std::string bytes(start);
  for (const auto& [value, size] : fields)
    bytes.append(reinterpret_cast<const char*>(&value), size);
  return bytes;
}

}  // namespace

std::vector<ZipEntry> ReadZip(std::string_view name, std::string_view archive) {
  constexpr size_t kLocatorSize = 20;
  const size_t end = FindEndRecord(archive);
  Reader summary(name, archive, end);
  uint64_t count = summary.Number(2, 10), offset = summary.Number(4, 4);
  if (end >= kLocatorSize && archive.substr(end - kLocatorSize).starts_with(kLocatorMagic)) {
    summary = Reader(name, archive, Reader(name, archive, end - kLocatorSize).Number(8, 8));
    count = summary.Expect(kEnd64Magic).Number(8, 28);
    offset = summary.Number(8, 8);
  }
  Reader directory(name, archive, offset);
  std::vector<ZipEntry> entries;
  std::vector<uint32_t> checksums;
  while (entries.size() < count)
    checksums.push_back(ReadEntry(name, archive, directory, entries.emplace_back()));
  ParallelFor(std::ssize(entries), std::ssize(archive) / (std::ssize(entries) + 1) / 64,
              [&](int64_t first, int64_t last) {
                for (int64_t i = first; i < last; ++i) {
                  directory.Require(libdeflate_crc32(0, entries[i].contents.data(),
                                                     entries[i].contents.size()) == checksums[i],
                                    "a checksum is wrong");
                }
              });
  return entries;
}

void WriteZip(const std::string& path, std::span<const ZipSource> entries) {
  std::deque<std::string> headers;
  std::vector<std::string_view> pieces;
  std::string directory;
  uint64_t offset = 0;
  for (const auto& [name, contents] : entries) {
    uint64_t size = 0;
    uint32_t checksum = 0;
    for (const std::string_view piece : contents) {
      size += piece.size();
      if (!piece.empty()) checksum = libdeflate_crc32(checksum, piece.data(), piece.size());
    }
    const std::string common = Fields("", {{kZip64Version, 2},
                                           {0, 2},
                                           {kStored, 2},
                                           {0, 2},
                                           {kFirstDate, 2},
                                           {checksum, 4},
                                           {kSeeZip64, 4},
                                           {kSeeZip64, 4},
                                           {name.size(), 2}});
    directory += Fields(kCentralMagic, {{kZip64Version, 2}}) +
                 Fields(common, {{28, 2}, {0, 6}, {0, 4}, {kSeeZip64, 4}});
    directory += Fields(name, {{kZip64Field, 2}, {24, 2}, {size, 8}, {size, 8}, {offset, 8}});
    pieces.push_back(
        headers.emplace_back(std::string(kLocalMagic) + Fields(common, {{20, 2}}) +
                             Fields(name, {{kZip64Field, 2}, {16, 2}, {size, 8}, {size, 8}})));
    pieces.insert(pieces.end(), contents.begin(), contents.end());
    offset += headers.back().size() + size;
  }
  // NumPy knows an empty archive only by its first bytes.
  const uint64_t count = entries.size(), size = directory.size();
  if (count > 0) {
    directory += Fields(kEnd64Magic, {{44, 8},
                                      {kZip64Version, 2},
                                      {kZip64Version, 2},
                                      {0, 8},
                                      {count, 8},
                                      {count, 8},
                                      {size, 8},
                                      {offset, 8}});
    directory += Fields(kLocatorMagic, {{0, 4}, {offset + size, 8}, {1, 4}});
  }
  const uint64_t short_count = std::min<uint64_t>(count, UINT16_MAX);
  directory += Fields(kEndMagic, {{0, 4},
                                  {short_count, 2},
                                  {short_count, 2},
                                  {std::min(size, kSeeZip64), 4},
                                  {std::min(offset, kSeeZip64), 4},
                                  {0, 2}});
  pieces.push_back(directory);
  WriteFile(path, pieces);
}

}  // namespace hlorun
