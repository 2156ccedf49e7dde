#include "formats/proto/attribute_fields.h"

namespace hlorun::proto {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;

template <typename Owner>
std::pair<Owner*, const FieldDescriptor*> Follow(Owner* owner, std::string_view path,
                                                 const auto& enter) {
  while (true) {
    const size_t dot = path.find('.');
    const FieldDescriptor* field =
        owner->GetDescriptor()->FindFieldByName(std::string(path.substr(0, dot)));
    if (dot == std::string_view::npos) return {owner, field};
    owner = enter(*owner, field);
    path.remove_prefix(dot + 1);
  }
}

}  // namespace

std::pair<const Message*, const FieldDescriptor*> FieldAt(const Message& root,
                                                          std::string_view path) {
  return Follow(&root, path, [](const Message& owner, const FieldDescriptor* field) {
    return &owner.GetReflection()->GetMessage(owner, field);
  });
}

std::pair<Message*, const FieldDescriptor*> MutableFieldAt(Message& root, std::string_view path) {
  return Follow(&root, path, [](Message& owner, const FieldDescriptor* field) {
    return owner.GetReflection()->MutableMessage(&owner, field);
  });
}

}  // namespace hlorun::proto
