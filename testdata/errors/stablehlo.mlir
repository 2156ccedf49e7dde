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
// expect-error: tensor<?xf32> is not supported: its size is not known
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
