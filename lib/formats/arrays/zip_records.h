// The records of a ZIP archive, with the field names of PKWARE's APPNOTE. They lie in the file as
// they do here: little-endian, with no padding. A field of all ones says to look in the ZIP64 form.
#pragma once

#include <bit>
#include <cstdint>

namespace hlorun::zip {

static_assert(std::endian::native == std::endian::little);

inline constexpr uint16_t kStored = 0, kDeflated = 8;
inline constexpr uint16_t kZip64Version = 45;
inline constexpr uint16_t kFirstOfJanuary1980 = 0x21;
inline constexpr uint32_t kSeeZip64 = UINT32_MAX;

#pragma pack(push, 1)

// What both of an entry's headers say. Its name and its extra fields follow each of them.
struct EntryFields {
  uint16_t version_needed = kZip64Version;
  uint16_t flags = 0;
  uint16_t compression_method = kStored;
  uint16_t last_modified_time = 0;
  uint16_t last_modified_date = kFirstOfJanuary1980;
  uint32_t crc32 = 0;
  uint32_t compressed_size = kSeeZip64;
  uint32_t uncompressed_size = kSeeZip64;
  uint16_t file_name_length = 0;
  uint16_t extra_field_length = 0;
};

struct LocalFileHeader {
  uint32_t signature = 0x04034b50;
  EntryFields entry;
};

struct CentralDirectoryHeader {
  uint32_t signature = 0x02014b50;
  uint16_t version_made_by = kZip64Version;
  EntryFields entry;
  uint16_t file_comment_length = 0;
  uint16_t disk_number_start = 0;
  uint16_t internal_attributes = 0;
  uint32_t external_attributes = 0;
  uint32_t local_header_offset = kSeeZip64;
};

// The ZIP64 field holds those of the uncompressed size, the compressed size and the local header's
// offset that its header leaves to it, in that order, in 64 bits each.
struct ExtraFieldHeader {
  static constexpr uint16_t kZip64 = 1;
  uint16_t header_id = kZip64;
  uint16_t data_size = 0;
};

struct Zip64EndOfCentralDirectory {
  uint32_t signature = 0x06064b50;
  uint64_t size_of_the_rest = 44;
  uint16_t version_made_by = kZip64Version;
  uint16_t version_needed = kZip64Version;
  uint32_t this_disk = 0;
  uint32_t directory_disk = 0;
  uint64_t entries_on_this_disk = 0;
  uint64_t total_entries = 0;
  uint64_t directory_size = 0;
  uint64_t directory_offset = 0;
};

struct Zip64Locator {
  uint32_t signature = 0x07064b50;
  uint32_t end_record_disk = 0;
  uint64_t end_record_offset = 0;
  uint32_t total_disks = 1;
};

struct EndOfCentralDirectory {
  uint32_t signature = 0x06054b50;
  uint16_t this_disk = 0;
  uint16_t directory_disk = 0;
  uint16_t entries_on_this_disk = 0;
  uint16_t total_entries = 0;
  uint32_t directory_size = 0;
  uint32_t directory_offset = 0;
  uint16_t comment_length = 0;
};

#pragma pack(pop)

}  // namespace hlorun::zip
