// Keeps what hlorun writes from taking the place of what a user wrote. A flag that lacks its value
// takes the next word, so `--junit a.hlo b.hlo` would otherwise cost a.hlo.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace hlorun {

bool IsSameFile(const std::string& a, const std::string& b);
// Whether one of these texts is @FILE for this file.
bool IsAmong(const std::string& path, const std::vector<std::string>& literal_texts);

// Fails with status 2 if the file that `flag` names holds a module. An empty name is none.
void RequireNotAModule(std::string_view flag, const std::string& path);

}  // namespace hlorun
