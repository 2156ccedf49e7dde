// Constants in each spelling. From MLIR's language reference.
// flags: --exact
// expect: ((f32[2] {1.5, -inf}, s8[3] {-1, -128, 7}, f16[2] {1, -2}, bf16[3] {1, 1, 1}), (pred[9] {1, 0, 1, 0, 0, 0, 0, 0, 1}, pred[2] {0, 1}, c64[1] {(1, -0)}, s4[2] {-1, 7}, f32[0,2] {}, s16[2] {258, -1}))
func.func @main() -> (tuple<tensor<2xf32>, tensor<3xi8>, tensor<2xf16>, tensor<3xbf16>>, tuple<tensor<9xi1>, tensor<2xi1>, tensor<1xcomplex<f32>>, tensor<2xi4>, tensor<0x2xf32>, tensor<2xi16>>) {
  %bits = stablehlo.constant dense<[1.500000e+00, 0xFF800000]> : tensor<2xf32>
  %signless = stablehlo.constant dense<[255, -128, 7]> : tensor<3xi8>
  %hex = stablehlo.constant dense<"0x003C00C0"> : tensor<2xf16>
  %splat = "stablehlo.constant"() <{value = dense<"0x803F"> : tensor<3xbf16>}> : () -> tensor<3xbf16>
  %packed = stablehlo.constant dense<"0x0501"> : tensor<9xi1>
  %bytes = stablehlo.constant dense<"0x0001"> : tensor<2xi1>
  %z = stablehlo.constant dense<(1.0, -0.0)> : tensor<1xcomplex<f32>>
  %nibbles = stablehlo.constant dense<"0x0F07"> : tensor<2xi4>
  %none = stablehlo.constant dense<> : tensor<0x2xf32>
  %blob = stablehlo.constant dense_resource<weights> : tensor<2xi16>
  %0 = stablehlo.tuple %bits, %signless, %hex, %splat : tuple<tensor<2xf32>, tensor<3xi8>, tensor<2xf16>, tensor<3xbf16>>
  %1 = stablehlo.tuple %packed, %bytes, %z, %nibbles, %none, %blob : tuple<tensor<9xi1>, tensor<2xi1>, tensor<1xcomplex<f32>>, tensor<2xi4>, tensor<0x2xf32>, tensor<2xi16>>
  return %0, %1 : tuple<tensor<2xf32>, tensor<3xi8>, tensor<2xf16>, tensor<3xbf16>>, tuple<tensor<9xi1>, tensor<2xi1>, tensor<1xcomplex<f32>>, tensor<2xi4>, tensor<0x2xf32>, tensor<2xi16>>
}
{-# dialect_resources: { builtin: { weights: "0x020000000201FFFF" } } #-}

// -----
// A branch inside a loop, both of which use values from around them. x is tripled on the first two
// of four trips, and has y added on the others.
// input: s32[] 1
// input: s32[] 100
// expect: s32[] 209
module @m {
  func.func public @main(%x: tensor<i32>, %y: tensor<i32> {jax.buffer_donor = true}) -> tensor<i32> {
    %c = stablehlo.constant dense<0> : tensor<i32>
    %one = stablehlo.constant dense<1> : tensor<i32>
    %two = stablehlo.add %one, %one : tensor<i32>
    %0:2 = stablehlo.while(%i = %c, %v = %x) : tensor<i32>, tensor<i32>
    cond {
      %four = func.call @"twice it"(%two) : (tensor<i32>) -> tensor<i32>
      %1 = stablehlo.compare LT, %i, %four, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
      stablehlo.return %1 : tensor<i1>
    } do {
      %1 = stablehlo.divide %i, %two : tensor<i32>
      %2 = "stablehlo.case"(%1) ({
        %3 = stablehlo.composite "my.twice" %v {decomposition = @"twice it"} : (tensor<i32>) -> tensor<i32>
        %4 = stablehlo.add %3, %v : tensor<i32>
        stablehlo.return %4 : tensor<i32>
      }, {
        %3 = stablehlo.add %v, %y : tensor<i32>
        stablehlo.return %3 : tensor<i32>
      }) : (tensor<i32>) -> tensor<i32>
      %next = stablehlo.add %i, %one : tensor<i32>
      stablehlo.return %next, %2 : tensor<i32>, tensor<i32>
    }
    return %0#1 : tensor<i32>
  }
  func.func private @"twice it"(%n: tensor<i32>) -> tensor<i32> {
    %0 = stablehlo.add %n, %n : tensor<i32>
    return %0 : tensor<i32>
  }
}

// -----
// Reductions: by a named op, of two arrays at once, and in a wider type.
// input: s8[2,3] {{100, 100, 1}, {-5, 7, 3}}
// expect: (s8[2] {100, 7}, s32[2] {201, 5}, s8[2] {1, -5})
func.func @main(%x: tensor<2x3xi8>) -> (tensor<2xi8>, tensor<2xi32>, tensor<2xi8>) {
  %low = stablehlo.constant dense<-128> : tensor<i8>
  %high = stablehlo.constant dense<127> : tensor<i8>
  %zero = stablehlo.constant dense<0> : tensor<i8>
  %0 = stablehlo.reduce(%x init: %low) applies stablehlo.maximum across dimensions = [1] : (tensor<2x3xi8>, tensor<i8>) -> tensor<2xi8>
  %1:2 = stablehlo.reduce(%x init: %zero), (%x init: %high) across dimensions = [1] : (tensor<2x3xi8>, tensor<2x3xi8>, tensor<i8>, tensor<i8>) -> (tensor<2xi32>, tensor<2xi8>)
   reducer(%a: tensor<i32>, %b: tensor<i32>) (%c: tensor<i8>, %d: tensor<i8>) {
    %2 = stablehlo.add %a, %b : tensor<i32>
    %3 = stablehlo.minimum %c, %d : tensor<i8>
    stablehlo.return %2, %3 : tensor<i32>, tensor<i8>
  }
  return %0, %1#0, %1#1 : tensor<2xi8>, tensor<2xi32>, tensor<2xi8>
}

// -----
// A broadcast that stretches and reorders, and the dynamic ops where their sizes are constants.
// input: s32[1,2,3] {{{1, 2, 3}, {4, 5, 6}}}
// expect: (s32[3,2,2] {{{1, 1}, {4, 4}}, {{2, 2}, {5, 5}}, {{3, 3}, {6, 6}}}, s32[5] {2, 0, 4, 0, 6}, s32[2] {1, 5})
func.func @main(%x: tensor<1x2x3xi32>) -> (tensor<3x2x2xi32>, tensor<5xi32>, tensor<2xi32>) {
  %0 = stablehlo.broadcast_in_dim %x, dims = [2, 1, 0] : (tensor<1x2x3xi32>) -> tensor<3x2x2xi32>
  %zero = stablehlo.constant dense<0> : tensor<1xi64>
  %one = stablehlo.constant dense<1> : tensor<1xi64>
  %two = stablehlo.constant dense<[2]> : tensor<1xi64>
  %six = stablehlo.constant dense<6> : tensor<1xi64>
  %fill = stablehlo.constant dense<0> : tensor<i32>
  %1 = stablehlo.dynamic_reshape %x, %six : (tensor<1x2x3xi32>, tensor<1xi64>) -> tensor<6xi32>
  %2 = stablehlo.real_dynamic_slice %1, %one, %six, %two : (tensor<6xi32>, tensor<1xi64>, tensor<1xi64>, tensor<1xi64>) -> tensor<3xi32>
  %3 = stablehlo.dynamic_pad %2, %fill, %zero, %zero, %one : (tensor<3xi32>, tensor<i32>, tensor<1xi64>, tensor<1xi64>, tensor<1xi64>) -> tensor<5xi32>
  %4 = stablehlo.slice %1 [0:6:4] : (tensor<6xi32>) -> tensor<2xi32>
  return %0, %3, %4 : tensor<3x2x2xi32>, tensor<5xi32>, tensor<2xi32>
}

// -----
// A convolution, pretty and generic: a correlation with stride 2, and one with its filter reversed.
// input: f32[1,4,1] {{{1}, {2}, {3}, {4}}}
// expect: (f32[1,2,1] {{{10}, {32}}}, f32[1,3,1] {{{12}, {23}, {34}}})
func.func @main(%x: tensor<1x4x1xf32>) -> (tensor<1x2x1xf32>, tensor<1x3x1xf32>) {
  %w = stablehlo.constant dense<[[[1.0]], [[10.0]]]> : tensor<2x1x1xf32>
  %0 = stablehlo.convolution(%x, %w) dim_numbers = [b, 0, f]x[0, i, o]->[b, 0, f], window = {stride = [2], pad = [[1, 0]]} {batch_group_count = 1 : i64, feature_group_count = 1 : i64} : (tensor<1x4x1xf32>, tensor<2x1x1xf32>) -> tensor<1x2x1xf32>
  %1 = "stablehlo.convolution"(%x, %w) <{batch_group_count = 1 : i64, dimension_numbers = #stablehlo.conv<[b, 0, f]x[0, i, o]->[b, 0, f]>, feature_group_count = 1 : i64, window_reversal = array<i1: true>}> : (tensor<1x4x1xf32>, tensor<2x1x1xf32>) -> tensor<1x3x1xf32>
  return %0, %1 : tensor<1x2x1xf32>, tensor<1x3x1xf32>
}

// -----
// Precision, algorithms, orders and locations reach the HLO.
// flags: --no-passes --emit=hlo
// expect-text: HloModule jit_f, num_partitions=2
// expect-text: %weights = f32[2,2] parameter(0)
// expect-text: operand_precision={high,highest}, algorithm=dot_bf16_bf16_f32_x3, metadata={op_name="jit(f)/dot" source_file="model.py" source_line=12}
// expect-text: order=WEAK
// expect-text: channel_id=1, replica_groups={{0,1}}, use_global_device_ids=true, dimensions={0}
#loc1 = loc("weights")
module @jit_f attributes {mhlo.num_partitions = 2 : i32} {
  func.func @main(%arg0: tensor<2x2xf32> loc(#loc1)) -> tensor<4x2xi1> {
    %0 = stablehlo.dot_general %arg0, %arg0, contracting_dims = [1] x [0], precision = [HIGH, HIGHEST], algorithm = <lhs_precision_type = bf16, rhs_precision_type = bf16, accumulation_type = f32, lhs_component_count = 1, rhs_component_count = 1, num_primitive_operations = 3, allow_imprecise_accumulation = false> : (tensor<2x2xf32>, tensor<2x2xf32>) -> tensor<2x2xf32> loc(#loc4)
    %1 = stablehlo.compare LT, %0, %arg0, WEAKORDER : (tensor<2x2xf32>, tensor<2x2xf32>) -> tensor<2x2xi1>
    %2 = "stablehlo.all_gather"(%1) <{all_gather_dim = 0 : i64, channel_handle = #stablehlo.channel_handle<handle = 1, type = 1>, replica_groups = dense<[[0, 1]]> : tensor<1x2xi64>, use_global_device_ids}> : (tensor<2x2xi1>) -> tensor<4x2xi1>
    return %2 : tensor<4x2xi1>
  }
}
#loc2 = loc("model.py":12:4 to :20)
#loc3 = loc(callsite("f"(#loc2) at unknown))
#loc4 = loc("jit(f)/dot"(#loc3))

// -----
// Shardy's ops and collectives, on one device.
// input: f32[2] {1, 2}
// expect: f32[2] {-1, -2}
module {
  sdy.mesh @mesh = <["x"=1]> {stablehlo.mesh = {axes = [{name = "x", size = 1 : i64}]}}
  func.func @main(%x: tensor<2xf32>) -> tensor<2xf32> {
    %0 = sdy.sharding_constraint %x <@mesh, [{"x"}]> : tensor<2xf32>
    %1 = sdy.manual_computation(%0) in_shardings=[<@mesh, [{"x"}]>] out_shardings=[<@mesh, [{"x"}]>] manual_axes={"x"} (%piece: tensor<2xf32>) {
      %2 = "stablehlo.all_to_all"(%piece) <{concat_dimension = 0 : i64, replica_groups = dense<0> : tensor<1x1xi64>, split_count = 1 : i64, split_dimension = 0 : i64}> : (tensor<2xf32>) -> tensor<2xf32>
      %3 = stablehlo.negate %2 : tensor<2xf32>
      sdy.return %3 : tensor<2xf32>
    } : (tensor<2xf32>) -> tensor<2xf32>
    %4 = stablehlo.custom_call @Sharding(%1) {mhlo.sharding = "{replicated}", operand_layouts = [dense<0> : tensor<1xindex>]} : (tensor<2xf32>) -> tensor<2xf32>
    return %4 : tensor<2xf32>
  }
}

// -----
// A bounded dimension.
// input: f32[2] {1, 2}
// expect: (f32[2] {-1, -2}, s32[] 2)
func.func @main(%x: tensor<?xf32, #stablehlo.bounds<4>>) -> (tensor<?xf32, #stablehlo.bounds<4>>, tensor<i32>) {
  %0 = stablehlo.negate %x : tensor<?xf32, #stablehlo.bounds<4>>
  %1 = stablehlo.get_dimension_size %0, dim = 0 : (tensor<?xf32, #stablehlo.bounds<4>>) -> tensor<i32>
  return %0, %1 : tensor<?xf32, #stablehlo.bounds<4>>, tensor<i32>
}

// -----
// Feeds.
// flags: --infeed="s32[] 7" --reference=interpreter
// expect: s32[] 7
func.func @main() -> tensor<i32> {
  %0 = stablehlo.create_token : !stablehlo.token
  %1:2 = "stablehlo.infeed"(%0) <{infeed_config = ""}> : (!stablehlo.token) -> (tensor<i32>, !stablehlo.token)
  %2 = "stablehlo.outfeed"(%1#0, %1#1) <{outfeed_config = ""}> : (tensor<i32>, !stablehlo.token) -> !stablehlo.token
  return %1#0 : tensor<i32>
}

// -----
// A conversion drops the imaginary part, to a boolean too. From StableHLO's specification.
// input: c64[3] {(0, 2), (2, 0), (0, 0)}
// expect: pred[3] {false, true, false}
func.func @main(%z: tensor<3xcomplex<f32>>) -> tensor<3xi1> {
  %real = stablehlo.convert %z : (tensor<3xcomplex<f32>>) -> tensor<3xi1>
  return %real : tensor<3xi1>
}

// -----
// One byte of a boolean is a splat, in the spelling of either age of MLIR.
// expect: (pred[3] {1, 1, 1}, pred[9] {1, 1, 1, 1, 1, 1, 1, 1, 1}, pred[3] {1, 0, 1})
func.func @main() -> (tensor<3xi1>, tensor<9xi1>, tensor<3xi1>) {
  %byte = stablehlo.constant dense<"0x01"> : tensor<3xi1>
  %bits = stablehlo.constant dense<"0xFF"> : tensor<9xi1>
  %packed = stablehlo.constant dense<"0x05"> : tensor<3xi1>
  return %byte, %bits, %packed : tensor<3xi1>, tensor<9xi1>, tensor<3xi1>
}

// -----
// A token among the arguments is declared when the module is printed, so that it reads back.
// flags: --emit=hlo
// expect-text: entry_computation_layout={(token[])->token[]}
func.func @main(%before: !stablehlo.token) -> !stablehlo.token {
  return %before : !stablehlo.token
}
