#include "formats/arrays/zip.h"

#include <libdeflate.h>
#include <zlib.h>

#include <cstring>
#include <deque>
#include <memory>
#include <utility>

#include "formats/arrays/zip_records.h"
#include "support/arithmetic.h"
#include "support/file.h"
#include "support/threads.h"

namespace hlorun {
namespace {

using namespace zip;

template <typename... Records>
std::string BytesOf(const Records&... records) {
  return (std::string(reinterpret_cast<const char*>(&records), sizeof(records)) + ...);
}

template <typename Record>
std::string SignatureOf() {
  return BytesOf(Record()).substr(0, sizeof(Record::signature));
}

// Records and strings, read in turn.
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

  template <typename Record>
  Record Read() {
    Record record;
    std::memcpy(static_cast<void*>(&record), Take(sizeof(record)).data(), sizeof(record));
    return record;
  }

  template <typename Record>
  Record Expect() {
    const auto record = Read<Record>();
    Require(record.signature == Record().signature, "its directory is damaged");
    return record;
  }

 private:
  std::string_view name_, rest_;
};

// Returns the entry's checksum.
uint32_t ReadEntry(std::string_view name, std::string_view archive, Reader& directory,
                   ZipEntry& entry) {
  constexpr uint64_t kBestCompression = 1100;
  const auto header = directory.Expect<CentralDirectoryHeader>();
  const uint64_t method = header.entry.compression_method, checksum = header.entry.crc32;
  uint64_t size = header.entry.uncompressed_size, packed_size = header.entry.compressed_size,
           offset = header.local_header_offset;
  entry.name = directory.Take(header.entry.file_name_length);
  for (Reader extra(name, directory.Take(header.entry.extra_field_length), 0); !extra.empty();) {
    const auto field_header = extra.Read<ExtraFieldHeader>();
    Reader field(name, extra.Take(field_header.data_size), 0);
    if (field_header.header_id != ExtraFieldHeader::kZip64) continue;
    for (uint64_t* value : {&size, &packed_size, &offset}) {
      if (*value == kSeeZip64) *value = field.Read<uint64_t>();
    }
  }
  directory.Take(header.file_comment_length);

  Reader local(name, archive, offset);
  const auto local_header = local.Expect<LocalFileHeader>();
  local.Take(local_header.entry.file_name_length + local_header.entry.extra_field_length);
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

// Its signature may stand again in its own fields, or in its comment. The true one ends the
// archive.
size_t FindEndRecord(std::string_view archive) {
  constexpr size_t kRecordSize = sizeof(EndOfCentralDirectory), kLongestComment = UINT16_MAX;
  if (archive.size() < kRecordSize) return std::string_view::npos;
  const size_t last = archive.size() - kRecordSize;
  for (size_t comment_size = 0; comment_size <= std::min(last, kLongestComment); ++comment_size) {
    const auto record = Reader("", archive, last - comment_size).Read<EndOfCentralDirectory>();
    if (record.signature == EndOfCentralDirectory().signature &&
        record.comment_length == comment_size)
      return last - comment_size;
  }
  return archive.rfind(SignatureOf<EndOfCentralDirectory>(), last);  // something was appended
}

std::string EndRecords(uint64_t count, uint64_t directory_size, uint64_t directory_offset) {
  const auto short_count = static_cast<uint16_t>(std::min<uint64_t>(count, UINT16_MAX));
  const auto shortened = [](uint64_t value) {
    return static_cast<uint32_t>(std::min<uint64_t>(value, kSeeZip64));
  };
  const EndOfCentralDirectory end{.entries_on_this_disk = short_count,
                                  .total_entries = short_count,
                                  .directory_size = shortened(directory_size),
                                  .directory_offset = shortened(directory_offset)};
  // NumPy knows an empty archive only by its first bytes.
  if (count == 0) return BytesOf(end);
  return BytesOf(Zip64EndOfCentralDirectory{.entries_on_this_disk = count,
                                            .total_entries = count,
                                            .directory_size = directory_size,
                                            .directory_offset = directory_offset},
                 Zip64Locator{.end_record_offset = directory_offset + directory_size}, end);
}

// Goes on from the checksum of what came `before`, on all cores.
uint32_t Checksum(std::string_view bytes, uint32_t before) {
  constexpr int64_t kPart = 1 << 20;
  const auto part = [&](int64_t i) { return bytes.substr(i * kPart, kPart); };
  std::vector<uint32_t> sums(CeilDiv(std::ssize(bytes), kPart));
  ParallelFor(std::ssize(sums), kPart / 64, [&](int64_t first, int64_t end) {
    for (int64_t i = first; i < end; ++i)
      sums[i] = libdeflate_crc32(0, part(i).data(), part(i).size());
  });
  for (int64_t i = 0; i < std::ssize(sums); ++i)
    before = crc32_combine(before, sums[i], std::ssize(part(i)));
  return before;
}

template <typename... Numbers>
std::string Zip64Field(Numbers... numbers) {
  return BytesOf(ExtraFieldHeader{.data_size = sizeof...(numbers) * sizeof(uint64_t)},
                 uint64_t{numbers}...);
}

}  // namespace

std::vector<ZipEntry> ReadZip(std::string_view name, std::string_view archive) {
  const size_t end = FindEndRecord(archive);
  const auto summary = Reader(name, archive, end).Read<EndOfCentralDirectory>();
  uint64_t count = summary.total_entries, offset = summary.directory_offset;
  if (end >= sizeof(Zip64Locator) &&
      archive.substr(end - sizeof(Zip64Locator)).starts_with(SignatureOf<Zip64Locator>())) {
    const auto locator = Reader(name, archive, end - sizeof(Zip64Locator)).Read<Zip64Locator>();
    const auto wide =
        Reader(name, archive, locator.end_record_offset).Expect<Zip64EndOfCentralDirectory>();
    count = wide.total_entries;
    offset = wide.directory_offset;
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
      checksum = Checksum(piece, checksum);
    }
    const auto header = [&]<typename Header>(Header record, const std::string& extra) {
      record.entry.crc32 = checksum;
      record.entry.file_name_length = name.size();
      record.entry.extra_field_length = extra.size();
      return BytesOf(record).append(name).append(extra);
    };
    directory += header(CentralDirectoryHeader(), Zip64Field(size, size, offset));
    pieces.push_back(headers.emplace_back(header(LocalFileHeader(), Zip64Field(size, size))));
    pieces.insert(pieces.end(), contents.begin(), contents.end());
    offset += headers.back().size() + size;
  }
  directory += EndRecords(entries.size(), directory.size(), offset);
  pieces.push_back(directory);
  WriteFile(path, pieces);
}

}  // namespace hlorun
