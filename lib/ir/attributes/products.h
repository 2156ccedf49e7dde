// The attributes of dots and convolutions.
#pragma once

#include "ir/attributes/fields.h"
#include "ir/attributes/window.h"

namespace hlorun {

// For each array of a convolution, its dimension numbers in the order batch, feature, spatial...
// The filter's first two are its output feature and its input feature.
struct ConvolutionLabels {
  Dims input, filter, output;
  bool operator==(const ConvolutionLabels&) const = default;
};

// What HLO text calls those dimensions, in the same order.
inline constexpr std::string_view kActivationLetters = "bf0123456789";
inline constexpr std::string_view kFilterLetters = "oi0123456789";

struct DotAttrs {
  Dims lhs_batch, lhs_contracting, rhs_batch, rhs_contracting;

  Dims LhsFree(int64_t rank) const { return OtherDims(rank, Join(lhs_batch, lhs_contracting)); }
  Dims RhsFree(int64_t rank) const { return OtherDims(rank, Join(rhs_batch, rhs_contracting)); }
  static void Fields(auto& self, auto&& visit) {
    visit("lhs_batch_dims", self.lhs_batch);
    visit("lhs_contracting_dims", self.lhs_contracting);
    visit("rhs_batch_dims", self.rhs_batch);
    visit("rhs_contracting_dims", self.rhs_contracting);
  }
  bool operator==(const DotAttrs&) const = default;
};

struct RaggedDotAttrs {
  DotAttrs dot;
  Dims lhs_ragged, rhs_group;
  static void Fields(auto& self, auto&& visit) {
    DotAttrs::Fields(self.dot, visit);
    visit("lhs_ragged_dims", self.lhs_ragged, kRequired);
    visit("rhs_group_dims", self.rhs_group);
  }
  bool operator==(const RaggedDotAttrs&) const = default;
};

struct ConvolutionAttrs {
  Window window;
  ConvolutionLabels labels;
  int64_t feature_groups = 1;
  int64_t batch_groups = 1;
  static void Fields(auto& self, auto&& visit) {
    visit("window", self.window);
    visit("dim_labels", self.labels);
    visit("feature_group_count", self.feature_groups);
    visit("batch_group_count", self.batch_groups);
  }
  bool operator==(const ConvolutionAttrs&) const = default;
};

}  // namespace hlorun
