// Sizes come from the inputs, by way of other dialects' ops.
// input: f32[3,2] {{1, 2}, {3, 4}, {5, 6}}
// input: f32[2] {10, 20}
// expect: (f32[2,3] {{11, 22, 13}, {24, 15, 26}}, pred[] true, s64[] 6)
func.func @main(%x: tensor<?x?xf32>, %y: tensor<?xf32>) -> (tensor<?x?xf32>, i1, index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %rows = tensor.dim %x, %c0 : tensor<?x?xf32>
  %of_x = shape.shape_of %x : tensor<?x?xf32> -> tensor<2xindex>
  %of_y = shape.shape_of %y : tensor<?xf32> -> tensor<1xindex>
  %columns = tensor.extract %of_x[%c1] : tensor<2xindex>
  %fit = shape.cstr_broadcastable %of_x, %of_y : tensor<2xindex>, tensor<1xindex>
  %sum = shape.assuming %fit -> (tensor<?x?xf32>) {
    %both = shape.broadcast %of_x, %of_y : tensor<2xindex>, tensor<1xindex> -> tensor<2xindex>
    %wide = stablehlo.dynamic_broadcast_in_dim %y, %both, dims = [1] : (tensor<?xf32>, tensor<2xindex>) -> tensor<?x?xf32>
    %0 = stablehlo.add %x, %wide : tensor<?x?xf32>
    shape.assuming_yield %0 : tensor<?x?xf32>
  }
  %first = arith.index_cast %columns : index to i64
  %second = arith.index_cast %rows : index to i64
  %turned = tensor.from_elements %first, %second : tensor<2xi64>
  %r = stablehlo.dynamic_reshape %sum, %turned : (tensor<?x?xf32>, tensor<2xi64>) -> tensor<?x?xf32>
  %is_tall = arith.cmpi sgt, %rows, %columns : index
  %count = shape.num_elements %of_x : tensor<2xindex> -> index
  return %r, %is_tall, %count : tensor<?x?xf32>, i1, index
}

// -----
// flags: --dim=arg0.0=5 --emit=hlo
// expect-text: f32[5,2]
func.func @main(%x: tensor<?x2xf32>) -> tensor<?x2xf32> {
  %0 = stablehlo.negate %x : tensor<?x2xf32>
  return %0 : tensor<?x2xf32>
}

// -----
// VHLO as text.
// input: s8[2] {4, 2}
// expect: (f32[2] {2, 0}, pred[2] {true, false})
vhlo.func_v1 @main(%q: !vhlo.tensor_v1<2x!vhlo.quant_v1<!vhlo.i8_v1:!vhlo.f32_v1, 1.000000e+00:2, -128:127, 1>>)
    -> (!vhlo.tensor_v1<2x!vhlo.f32_v1>, !vhlo.tensor_v1<2x!vhlo.bool_v1>) {
  %x = "vhlo.uniform_dequantize_v1"(%q) : (!vhlo.tensor_v1<2x!vhlo.quant_v1<!vhlo.i8_v1:!vhlo.f32_v1, 1.000000e+00:2, -128:127, 1>>) -> !vhlo.tensor_v1<2x!vhlo.f32_v1>
  %one = "vhlo.constant_v1"() <{value = #vhlo.tensor_v1<dense<1.0> : tensor<2xf32>>}> : () -> !vhlo.tensor_v1<2x!vhlo.f32_v1>
  %more = "vhlo.compare_v1"(%x, %one) <{compare_type = #vhlo<comparison_type_v1 NOTYPE>, comparison_direction = #vhlo<comparison_direction_v1 GT>}>
      : (!vhlo.tensor_v1<2x!vhlo.f32_v1>, !vhlo.tensor_v1<2x!vhlo.f32_v1>) -> !vhlo.tensor_v1<2x!vhlo.bool_v1>
  "vhlo.return_v1"(%x, %more) : (!vhlo.tensor_v1<2x!vhlo.f32_v1>, !vhlo.tensor_v1<2x!vhlo.bool_v1>) -> ()
} {arg_attrs = #vhlo.array_v1<[#vhlo.dict_v1<{#vhlo.string_v1<"jax.arg_info"> = #vhlo.string_v1<"a > b">}>]>, sym_visibility = #vhlo.string_v1<"">}

// -----
// Pretty locations, a note to another tool, and one of Shardy's collectives.
// flags: --emit=hlo --no-passes
// expect-text: op_name="twice" source_file="net.zig" source_line=9
module @m {
  vendor.note {kind = "x"} [1, 2]
  sdy.mesh @mesh = <["a"=4]> [unknown]
  func.func @main(%x: tensor<2xf32> net.zig:3:1) -> tensor<2xf32> {
    %0 = stablehlo.add %x, %x : tensor<2xf32> "twice"(#loc1)
    %1 = sdy.all_reduce {"a":(1)2} %0 out_sharding=<@mesh, [{}]> : tensor<2xf32> net.zig:10:2
      at main.zig:1:1
    return %1 : tensor<2xf32> #loc1
  } [unknown]
} [unknown]
#loc1 = net.zig:9:4

// -----
// flags: --function=marked --stub=vendor.mark=operand
// input: s32[2] {1, 2}
// expect: s32[2] {1, 2}
func.func @main() { return }
func.func @marked(%x: tensor<2xi32>) -> tensor<2xi32> {
  %0 = stablehlo.custom_call @vendor.mark(%x) : (tensor<2xi32>) -> tensor<2xi32>
  return %0 : tensor<2xi32>
}

// -----
// Combiners that are wider than their operands, and a convolution's dimensions in their raw form.
func.func @wider() {
  %x = stablehlo.constant dense<[100, 90, 110]> : tensor<3xi8>
  %zero = stablehlo.constant dense<0> : tensor<i8>
  %sum = stablehlo.reduce(%x init: %zero) applies stablehlo.add across dimensions = [0] : (tensor<3xi8>, tensor<i8>) -> tensor<i32>
  check.expect_eq_const %sum, dense<300> : tensor<i32>
  %peak = stablehlo.constant dense<[1, 2, 1]> : tensor<3xi8>
  %source = stablehlo.constant dense<100> : tensor<2xi8>
  %spread = "stablehlo.select_and_scatter"(%peak, %source, %zero) ({
  ^bb0(%a: tensor<i8>, %b: tensor<i8>):
    %0 = stablehlo.compare GE, %a, %b : (tensor<i8>, tensor<i8>) -> tensor<i1>
    stablehlo.return %0 : tensor<i1>
  }, {
  ^bb0(%a: tensor<i32>, %b: tensor<i32>):
    %0 = stablehlo.add %a, %b : tensor<i32>
    stablehlo.return %0 : tensor<i32>
  }) {window_dimensions = array<i64: 2>} : (tensor<3xi8>, tensor<2xi8>, tensor<i8>) -> tensor<3xi32>
  check.expect_eq_const %spread, dense<[0, 200, 0]> : tensor<3xi32>
  return
}
func.func @raw() {
  %x = stablehlo.constant dense<[[[1.0], [2.0], [4.0]]]> : tensor<1x3x1xf32>
  %w = stablehlo.constant dense<[[[1.0]], [[10.0]]]> : tensor<2x1x1xf32>
  %y = "stablehlo.convolution"(%x, %w) {feature_group_count = 1 : i64, batch_group_count = 1 : i64,
    dimension_numbers = #stablehlo.conv<raw input_batch_dimension = 0, input_feature_dimension = 2, input_spatial_dimensions = [1],
      kernel_input_feature_dimension = 1, kernel_output_feature_dimension = 2, kernel_spatial_dimensions = [0],
      output_batch_dimension = 0, output_feature_dimension = 2, output_spatial_dimensions = [1]>}
    : (tensor<1x3x1xf32>, tensor<2x1x1xf32>) -> tensor<1x2x1xf32>
  check.expect_almost_eq_const %y, dense<[[[21.0], [42.05]]]> : tensor<1x2x1xf32>, tolerance = 0.1
  return
}

// -----
// The groups along the outer half of an axis of four are {0, 2} and {1, 3}.
func.func @sum(%x: tensor<i8>) -> tensor<i32> {
  %0 = "stablehlo.all_reduce"(%x) ({
  ^bb0(%a: tensor<i32>, %b: tensor<i32>):
    %1 = stablehlo.add %a, %b : tensor<i32>
    stablehlo.return %1 : tensor<i32>
  }) {replica_groups = #stablehlo.replica_group_mesh_axes<mesh = #stablehlo.mesh<axes=[<name = "a", size = 4>]>,
                                                          axes = [#stablehlo.axis_ref<name = "a", sub_axis_info = (1)2>]>}
    : (tensor<i8>) -> tensor<i32>
  return %0 : tensor<i32>
}
func.func @main() {
  %large = stablehlo.constant dense<100> : tensor<i8>
  %small = stablehlo.constant dense<1> : tensor<i8>
  %r:4 = "interpreter.run_parallel"(%large, %small, %large, %small) {programs = [[@sum], [@sum], [@sum], [@sum]]}
    : (tensor<i8>, tensor<i8>, tensor<i8>, tensor<i8>) -> (tensor<i32>, tensor<i32>, tensor<i32>, tensor<i32>)
  check.expect_eq_const %r#0, dense<200> : tensor<i32>
  check.expect_eq_const %r#3, dense<2> : tensor<i32>
  return
}

// -----
// An unsigned -1 is the largest, a signed true is -1, and a truncation keeps the lowest bit.
// expect: (pred[] false, s32[] -1, pred[] false, f32[] -1, pred[] true)
func.func @main() -> (i1, i32, i1, f32, i1) {
  %minus_one = arith.constant -1 : i32
  %two = arith.constant 2 : i32
  %true = arith.constant true
  %below = arith.cmpi ult, %minus_one, %two : i32
  %wide = arith.extsi %true : i1 to i32
  %odd = arith.trunci %two : i32 to i1
  %real = arith.sitofp %true : i1 to f32
  %less = arith.cmpi slt, %minus_one, %two : i32
  return %below, %wide, %odd, %real, %less : i1, i32, i1, f32, i1
}
