#include "formats/proto/annotations.h"

#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include "formats/proto/attributes.h"
#include "formats/proto/shapes.h"
#include "formats/reading/text_forms.h"

namespace hlorun::proto {
namespace {

std::string Listed(const auto& items, const auto& format, std::string_view separator = ", ") {
  std::vector<std::string> parts;
  for (const auto& item : items) parts.push_back(format(item));
  return fmt::to_string(fmt::join(parts, separator));
}

std::string KindOf(int type) { return absl::AsciiStrToLower(schema::Sharding::Type_Name(type)); }

std::string TextOf(const schema::Sharding::Named& sharding, Location where) {
  const schema::Mesh& mesh = sharding.mesh();
  const auto axis_text = [&](const schema::AxisPart& part) {
    const int64_t index = part.mesh_axis_index();
    if (index < 0 || index >= mesh.axes_size())
      BadInput(where, "a sharding's mesh has no axis {}", index);
    const std::string name = fmt::format("'{}'", AsName(mesh.axes(static_cast<int>(index)).name()));
    return part.has_sub_axis_info()
               ? fmt::format("{}:({}){}", name, part.sub_axis_info().pre_size(),
                             part.sub_axis_info().size())
               : name;
  };
  std::string text =
      fmt::format("mesh[{}]", Listed(
                                  mesh.axes(),
                                  [](const schema::Mesh::Axis& axis) {
                                    return fmt::format("'{}'={}", AsName(axis.name()), axis.size());
                                  },
                                  ","));
  if (const Dims ids = DeviceIdsOf(mesh, where); !ids.empty())
    text += fmt::format(", device_ids=({})", fmt::join(ids, ","));
  text += fmt::format(
      ", [{}]", Listed(sharding.dim_shardings(), [&](const auto& dimension) {
        const char* open_end = dimension.is_closed() ? "" : dimension.axes().empty() ? "?" : ", ?";
        return fmt::format("{{{}{}}}", Listed(dimension.axes(), axis_text), open_end);
      }));
  for (const auto& [name, axes] : {std::pair("replicated", &sharding.replicated_axes()),
                                   {"unreduced", &sharding.unreduced_axes()},
                                   {"manual", &sharding.manual_axes()}}) {
    if (!axes->empty()) text += fmt::format(", {}={{{}}}", name, Listed(*axes, axis_text));
  }
  return text;
}

std::string TilesOf(const schema::Sharding& sharding) {
  std::string text =
      fmt::format("devices=[{}]{}", fmt::join(sharding.tile_assignment_dimensions(), ","),
                  fmt::join(sharding.tile_assignment_devices(), ","));
  if (!sharding.iota_reshape_dims().empty())
    text += fmt::format("<=[{}]", fmt::join(sharding.iota_reshape_dims(), ","));
  if (!IsIdentity(DimsOf(sharding.iota_transpose_perm())))
    text += fmt::format("T({})", fmt::join(sharding.iota_transpose_perm(), ","));
  if (sharding.replicate_on_last_tile_dim()) text += " last_tile_dim_replicate";
  if (!sharding.last_tile_dims().empty())
    text += fmt::format(" last_tile_dims={{{}}}", Listed(sharding.last_tile_dims(), KindOf));
  return text;
}

std::string TextOf(const schema::Sharding& sharding, Location where) {
  const auto inside = [&]() -> std::string {
    if (sharding.has_named_sharding()) return TextOf(sharding.named_sharding(), where);
    switch (sharding.type()) {
      case schema::Sharding::TUPLE:
        return Listed(sharding.tuple_shardings(),
                      [&](const auto& element) { return TextOf(element, where); });
      case schema::Sharding::MAXIMAL:
        return fmt::format("maximal device={}", fmt::join(sharding.tile_assignment_devices(), ","));
      case schema::Sharding::OTHER: return TilesOf(sharding);
      default: return KindOf(sharding.type());
    }
  };
  return fmt::format("{{{}}}", inside());
}

SourceOrigin OriginOf(const schema::Metadata& metadata, const schema::StackFrames& frames) {
  const auto entry = [](const auto& table, int id) {
    return id >= 1 && id <= table.size() ? &table[id - 1] : nullptr;
  };
  const auto* frame = entry(frames.stack_frames(), metadata.stack_frame_id());
  const auto* place =
      frame != nullptr ? entry(frames.file_locations(), frame->file_location_id()) : nullptr;
  const auto* file = place != nullptr ? entry(frames.file_names(), place->file_name_id()) : nullptr;
  return file != nullptr
             ? SourceOrigin{metadata.op_name(), *file, place->line()}
             : SourceOrigin{metadata.op_name(), metadata.source_file(), metadata.source_line()};
}

}  // namespace

std::string TextOf(const schema::FrontendAttributes& attributes) {
  const auto entry_text = [](const auto& entry) {
    return fmt::format("{}=\"{}\"", AsName(entry.key()), Escape(entry.value()));
  };
  return fmt::format("{{{}}}", Listed(attributes.map(), entry_text, ","));
}

void ReadAnnotations(const schema::Instruction& message, const schema::StackFrames& frames,
                     Module& module, Instruction& x) {
  if (message.is_composite()) x.annotations.push_back({"is_composite", "true"});
  if (message.has_sharding())
    Annotate(module, x, "sharding", TextOf(message.sharding(), x.location));
  if (!message.frontend_attributes().map().empty())
    Annotate(module, x, "frontend_attributes", TextOf(message.frontend_attributes()));
  AnnotateWithOrigin(module, x, OriginOf(message.metadata(), frames));
}

}  // namespace hlorun::proto
