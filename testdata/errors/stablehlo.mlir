// expect-error: stablehlo.mlir:3:8: error: add gives f32[2], but is declared as f32[3]
func.func @main(%x: tensor<2xf32>) -> tensor<2xf32> {
  %0 = stablehlo.add %x, %x : tensor<3xf32>
  return %0 : tensor<2xf32>
}

// -----
// expect-error: no value named %y comes before this
func.func @main(%x: tensor<2xf32>) -> tensor<2xf32> {
  %0 = stablehlo.add %x, %y : tensor<2xf32>
  return %0 : tensor<2xf32>
}

// -----
// expect-error: unknown op 'stablehlo.multiplu'; did you mean 'multiply'?
func.func @main(%x: tensor<2xf32>) -> tensor<2xf32> {
  %0 = stablehlo.multiplu %x, %x : tensor<2xf32>
  return %0 : tensor<2xf32>
}

// -----
// expect-error: it may come from a newer XLA
func.func @main(%x: tensor<2xf32>) -> tensor<2xf32> {
  %0 = stablehlo.wavelet %x : tensor<2xf32>
  return %0 : tensor<2xf32>
}

// -----
// expect-error: linalg.exp is not supported
func.func @main(%x: tensor<2xf32>) -> tensor<2xf32> {
  %0 = linalg.exp ins(%x : tensor<2xf32>)
  return %0 : tensor<2xf32>
}

// -----
// expect-error: stablehlo.einsum is not supported
func.func @main(%x: tensor<2xf32>) -> tensor<2xf32> {
  %0 = stablehlo.einsum %x, %x, config = "a,a->a" : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
  return %0 : tensor<2xf32>
}

// -----
// expect-error: needs the attribute 'dimensions'
func.func @main(%x: tensor<2xf32>) -> tensor<2xf32> {
  %0 = stablehlo.reverse %x : tensor<2xf32>
  return %0 : tensor<2xf32>
}

// -----
// expect-error: has size 2, but another count of entries
func.func @main(%x: tensor<2xf32>) -> tensor<2xf32> {
  %0 = stablehlo.constant dense<[1.0, 2.0, 3.0]> : tensor<2xf32>
  return %0 : tensor<2xf32>
}

// -----
// expect-error: f32[2] takes 8 bytes, but 6 are given
func.func @main(%x: tensor<2xf32>) -> tensor<2xf32> {
  %0 = stablehlo.constant dense<"0x000000000000"> : tensor<2xf32>
  return %0 : tensor<2xf32>
}

// -----
// expect-error: values were left out of the dump
func.func @main(%x: tensor<2xf32>) -> tensor<2xf32> {
  %0 = stablehlo.constant dense_resource<__elided__> : tensor<2xf32>
  return %0 : tensor<2xf32>
}

// -----
// expect-error: the sizes that this iota gives are not known
func.func @main(%x: tensor<2xf32>) -> tensor<2xf32> {
  %0 = stablehlo.iota dim = 0 : tensor<?xf32>
  return %0 : tensor<2xf32>
}

// -----
// expect-error: @main calls itself
func.func @main(%x: tensor<2xf32>) -> tensor<2xf32> {
  %0 = call @main(%x) : (tensor<2xf32>) -> tensor<2xf32>
  return %0 : tensor<2xf32>
}

// -----
// expect-error: there is no function @other
func.func @main(%x: tensor<2xf32>) -> tensor<2xf32> {
  %0 = call @other(%x) : (tensor<2xf32>) -> tensor<2xf32>
  return %0 : tensor<2xf32>
}

// -----
// expect-error: @main is declared to return f32[2], but returns s32[2]
func.func @main(%x: tensor<2xf32>) -> tensor<2xf32> {
  %0 = stablehlo.convert %x : (tensor<2xf32>) -> tensor<2xi32>
  return %0 : tensor<2xi32>
}

// -----
// expect-error: here it depends on data
// expect-status: 3
func.func @main(%size: tensor<1xi32>) -> tensor<?xf32> {
  %0 = stablehlo.dynamic_iota %size, dim = 0 : (tensor<1xi32>) -> tensor<?xf32>
  return %0 : tensor<?xf32>
}

// -----
// expect-error: give it inputs, or --dim=arg0.1=N --dim=arg1.0=N
func.func @main(%x: tensor<2x?xf32>, %y: tensor<?xf32>) -> tensor<?xf32> {
  return %y : tensor<?xf32>
}

// -----
// expect-error: the input for x has the size 1, where --dim makes arg0.0 2
// flags: --dim=arg0.0=2
// input: f32[1] {1}
func.func @main(%x: tensor<?xf32>) -> tensor<?xf32> {
  return %x : tensor<?xf32>
}

// -----
// expect-error: vhlo.add_v2 is not supported; hlorun reads StableHLO up to
// expect-status: 3
vhlo.func_v1 @main(%x: !vhlo.tensor_v1<!vhlo.f32_v1>) -> (!vhlo.tensor_v1<!vhlo.f32_v1>) {
  %0 = "vhlo.add_v2"(%x, %x) : (!vhlo.tensor_v1<!vhlo.f32_v1>, !vhlo.tensor_v1<!vhlo.f32_v1>) -> !vhlo.tensor_v1<!vhlo.f32_v1>
  "vhlo.return_v1"(%0) : (!vhlo.tensor_v1<!vhlo.f32_v1>) -> ()
}

// -----
// expect-error: a quantized type needs positive scales, one for each place on its axis
func.func @main(%x: tensor<3x!quant.uniform<i8:f32:0, {0.5, 2.0}>>) {
  return
}

// -----
// A function that nothing calls is checked too.
// expect-error: check.expect_almost_eq is false at [1]: actual 2, expected 2.01
// expect-status: 1
func.func @main() {
  return
}
func.func @forgotten() {
  %0 = stablehlo.constant dense<[1.0, 2.0]> : tensor<2xf32>
  check.expect_almost_eq_const %0, dense<[1.0, 2.01]> : tensor<2xf32>
  return
}

// -----
// expect-error: check.expect_close is false
// expect-status: 1
func.func @main() {
  %0 = stablehlo.constant dense<0x3F800000> : tensor<f32>
  %1 = stablehlo.constant dense<0x3F800004> : tensor<f32>
  stablehlo.custom_call @check.expect_close(%0, %1) : (tensor<f32>, tensor<f32>) -> ()
  return
}

// -----
// expect-error: choose one, as with --function=first
func.func @first() { return }
func.func @second() { return }
