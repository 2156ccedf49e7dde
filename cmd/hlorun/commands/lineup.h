#pragma once

#include "harness/sides.h"

namespace hlorun {

struct Request;

// The sides of a command: its own, and those that it is compared with.
class Lineup {
 public:
  // The own side runs on `devices`. The job and the subject must outlive it.
  Lineup(Job& job, const Subject& given, const Request& request, std::shared_ptr<Devices> devices);

  // Whose arrays the command takes and gives. If one of two modules is partitioned from the other,
  // that is the other, and the partitioned one is the own side.
  const Subject& whole() const { return *whole_; }
  CompiledSide& own() { return *own_; }
  // A partitioned program's pieces are joined by the first of them, which is then the reference.
  const std::vector<std::unique_ptr<Side>>& others() const { return others_; }
  // The own side, and any reference.
  std::vector<CompiledSide*> Compiled();

 private:
  std::optional<Subject> reference_module_;
  const Subject* whole_;
  std::unique_ptr<CompiledSide> own_;
  std::vector<std::unique_ptr<Side>> others_;
};

}  // namespace hlorun
