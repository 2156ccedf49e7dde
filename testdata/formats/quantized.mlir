// Ties go to the even integer, and the range is the type's own. Worked out from the specification.
// flags: --exact
// input: f32[5] {0.25, 0.75, -100, 100, -0.5}
// expect: (s8[5] {4, 6, -7, 9, 3}, f32[5] {0, 1, -5.5, 2.5, -0.5})
func.func @main(%x: tensor<5xf32>) -> (tensor<5x!quant.uniform<i8<-7:9>:f32, 0.5:4>>, tensor<5xf32>) {
  %q = stablehlo.uniform_quantize %x : (tensor<5xf32>) -> tensor<5x!quant.uniform<i8<-7:9>:f32, 0.5:4>>
  %y = stablehlo.uniform_dequantize %q : (tensor<5x!quant.uniform<i8<-7:9>:f32, 0.5:4>>) -> tensor<5xf32>
  return %q, %y : tensor<5x!quant.uniform<i8<-7:9>:f32, 0.5:4>>, tensor<5xf32>
}

// -----
// The left operand stands for {1, 2}, and the right one's columns for {1, 3} and {-8, 16}.
// flags: --exact
// input: u8[1,2] {{130, 132}}
// input: s8[2,2] {{1, -2}, {3, 4}}
// expect: s8[1,2] {{15, 49}}
func.func @main(%x: tensor<1x2x!quant.uniform<u8:f32, 0.5:128>>, %w: tensor<2x2x!quant.uniform<i8:f32:1, {1.0, 4.0}>>)
    -> tensor<1x2x!quant.uniform<i8:f32, 0.5:1>> {
  %y = stablehlo.dot_general %x, %w, contracting_dims = [1] x [0]
      : (tensor<1x2x!quant.uniform<u8:f32, 0.5:128>>, tensor<2x2x!quant.uniform<i8:f32:1, {1.0, 4.0}>>) -> tensor<1x2x!quant.uniform<i8:f32, 0.5:1>>
  return %y : tensor<1x2x!quant.uniform<i8:f32, 0.5:1>>
}

// -----
// flags: --emit=hlo --no-passes
// expect-text: s32[4,4] dot(%x, %x)
func.func @main(%x: tensor<4x4x!quant.uniform<i8:f32, 0.5>>) -> tensor<4x4x!quant.uniform<i32:f32, 0.25>> {
  %y = stablehlo.dot %x, %x : (tensor<4x4x!quant.uniform<i8:f32, 0.5>>, tensor<4x4x!quant.uniform<i8:f32, 0.5>>) -> tensor<4x4x!quant.uniform<i32:f32, 0.25>>
  return %y : tensor<4x4x!quant.uniform<i32:f32, 0.25>>
}

// -----
// A sum adds what the integers stand for, which is 1, 2 and 3, and not their zero points.
// flags: --exact
// input: s8[3] {12, 14, 16}
// expect: s8[] 22
func.func @main(%x: tensor<3x!quant.uniform<i8:f32, 0.5:10>>) -> tensor<!quant.uniform<i8:f32, 0.5:10>> {
  %zero = stablehlo.constant() {value = dense<10> : tensor<i8>} : () -> tensor<!quant.uniform<i8:f32, 0.5:10>>
  %y = stablehlo.reduce(%x init: %zero) applies stablehlo.add across dimensions = [0]
      : (tensor<3x!quant.uniform<i8:f32, 0.5:10>>, tensor<!quant.uniform<i8:f32, 0.5:10>>) -> tensor<!quant.uniform<i8:f32, 0.5:10>>
  return %y : tensor<!quant.uniform<i8:f32, 0.5:10>>
}
