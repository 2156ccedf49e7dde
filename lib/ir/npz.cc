#include <zip.h>

#include <memory>

#include "ir/npy.h"

namespace hlorun {
namespace {

using Archive = std::unique_ptr<zip_t, decltype(&zip_discard)>;

std::vector<Literal> ReadArrays(const std::string& name, zip_source_t* source,
                                std::span<const Type> expected) {
  zip_error_t error{};
  const Archive archive(zip_open_from_source(source, ZIP_RDONLY, &error), zip_discard);
  if (archive == nullptr) {
    zip_source_free(source);
    BadInput({}, "cannot read {} as .npz: {}", name, zip_error_strerror(&error));
  }
  std::vector<Literal> arrays;
  for (int64_t i = 0; i < zip_get_num_entries(archive.get(), 0); ++i) {
    zip_stat_t entry;
    const std::unique_ptr<zip_file_t, decltype(&zip_fclose)> file(
        zip_fopen_index(archive.get(), i, 0), zip_fclose);
    if (file == nullptr || zip_stat_index(archive.get(), i, 0, &entry) != 0) {
      BadInput({}, "cannot read array {} of {}: {}", i, name, zip_strerror(archive.get()));
    }
    const std::string entry_name = fmt::format("{} in {}", entry.name, name);
    const auto read = [&](std::byte* bytes, int64_t size) {
      if (zip_fread(file.get(), bytes, size) != size) {
        BadInput({}, "cannot read {}: {}", entry_name, zip_file_strerror(file.get()));
      }
    };
    arrays.push_back(ReadNpy(entry_name, static_cast<int64_t>(entry.size), read,
                             i < std::ssize(expected) ? expected[i] : Type::kOpaque));
    // The checksum is compared on reading past the end.
    if (char extra = 0; zip_fread(file.get(), &extra, 1) != 0) {
      BadInput({}, "cannot read {}: {}", entry_name, zip_file_strerror(file.get()));
    }
  }
  return arrays;
}

}  // namespace

std::vector<Literal> ReadNpz(const std::string& path, std::span<const Type> expected) {
  return ReadArrays(path, zip_source_file_create(path.c_str(), 0, -1, nullptr), expected);
}

std::vector<Literal> ReadNpz(const Source& archive, std::span<const Type> expected) {
  return ReadArrays(archive.name,
                    zip_source_buffer_create(archive.text.data(), archive.text.size(), 0, nullptr),
                    expected);
}

std::string WriteNpz(std::span<const Literal> arrays) {
  // libzip writes nothing for an archive with no entries; this is the record that ends one.
  if (arrays.empty()) return std::string("PK\5\6").append(18, 0);

  const std::unique_ptr<zip_source_t, decltype(&zip_source_free)> memory(
      zip_source_buffer_create(nullptr, 0, 0, nullptr), zip_source_free);
  zip_source_keep(memory.get());
  zip_t* archive = zip_open_from_source(memory.get(), ZIP_TRUNCATE, nullptr);
  std::vector<std::string> files;
  for (const Literal& array : arrays) files.push_back(WriteNpy(array));
  for (size_t i = 0; i < files.size(); ++i) {
    zip_file_add(archive, fmt::format("arr_{}.npy", i).c_str(),
                 zip_source_buffer(archive, files[i].data(), files[i].size(), 0), 0);
    zip_set_file_compression(archive, i, ZIP_CM_STORE, 0);
    zip_file_set_dostime(archive, i, 0, /*1980-01-01*/ 0x21, 0);  // equal results, equal files
  }
  zip_stat_t written;
  if (zip_close(archive) != 0 || zip_source_stat(memory.get(), &written) != 0 ||
      zip_source_open(memory.get()) != 0) {
    MachineFailure("not enough memory to build the .npz archive");
  }
  std::string bytes(written.size, 0);
  zip_source_read(memory.get(), bytes.data(), bytes.size());
  return bytes;
}

}  // namespace hlorun
