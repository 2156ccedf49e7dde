// The arguments, feeds and goldens that come from the user or from a snapshot. All are read once.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "formats/arrays/literal_file.h"
#include "formats/recording.h"
#include "harness/inputs/parameter_names.h"

namespace hlorun {

// The value of --expected that stands for a snapshot's own result.
inline constexpr std::string_view kRecorded = "recorded";

class GivenValues {
 public:
  // Each text is one or more literals, or @FILE.
  struct Texts {
    std::vector<std::string> inputs, infeed, expected;
    std::vector<std::string> settings;  // NAME=LITERAL, NAME=@FILE, or @FILE with named arrays
    // A test case's. They follow `inputs`, unless those give every parameter.
    std::vector<std::string> case_inputs;

    bool has_inputs() const { return !inputs.empty() || !case_inputs.empty(); }
  };

  // The recording's arguments, if it has any, stand in for missing inputs.
  GivenValues(const Module& module, const Texts& texts, const Recording& recording,
              FileWatch& watch);

  // For a module whose sizes are yet to come from its inputs. Nothing for a parameter that is not
  // given.
  static std::vector<std::optional<Shape>> ShapesFor(const Module& module, const Texts& texts,
                                                     FileWatch& watch);

  // A file of several runs gives its next one to each iteration.
  // Checked against the parameters. Nothing if they are to be generated.
  std::optional<std::vector<Literal>> Arguments(int64_t iteration) const;
  // Replaces those that were given by name or number.
  void ApplySettings(std::vector<Literal>& arguments) const;
  Literal Golden(int64_t iteration) const;
  // How many runs there are to compare: those that the golden holds, or with none, the inputs.
  int64_t RunCount() const;
  std::vector<Literal> Infeed() const;
  const LiteralDetails& golden_details() const { return golden_details_; }
  bool IsSet(int64_t parameter) const { return settings_.contains(parameter); }
  // A line each.
  const std::vector<std::string>& notes() const { return notes_; }
  const std::vector<std::string>& warnings() const { return warnings_; }

 private:
  using Runs = std::vector<std::vector<Literal>>;  // of one text

  std::vector<Runs> Read(const std::vector<std::string>& texts, std::string_view flag,
                         const Shape& wanted, Role role, LiteralDetails& details) const;
  void ReadSetting(const std::string& text, const ParameterNames& names);
  void ReadNamedArrays(const std::string& path, const ParameterNames& names);
  void Set(int64_t parameter, Literal value, std::string_view source);
  void CheckOrder(const std::vector<std::string>& names);

  const Module& module_;
  const Recording& recording_;
  FileWatch& watch_;
  std::vector<Runs> inputs_, infeed_, expected_;
  std::map<int64_t, Literal> settings_;  // by parameter
  LiteralDetails golden_details_;
  std::vector<std::string> notes_, warnings_;
};

}  // namespace hlorun
