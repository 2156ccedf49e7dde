// From SciPy.
// flags: --rel-error=1e-12
// input: f64[4] {-1, 0.5, 3, 10}
// expect: f64[4] {1.842700792949715, 0.4795001221869535, 2.209049699858544e-05, 2.088487583762545e-45}
func.func @main(%a0: tensor<4xf64>) -> tensor<4xf64> {
  %0 = chlo.erfc %a0 : tensor<4xf64> -> tensor<4xf64>
  return %0 : tensor<4xf64>
}

// -----
// From SciPy.
// flags: --rel-error=1e-12
// input: f64[4] {-0.3, 1e-9, 0.999999999, 1}
// expect: f64[4] {-0.2724627147267544, 8.86226925452758e-10, 4.320005388105362, inf}
func.func @main(%a0: tensor<4xf64>) -> tensor<4xf64> {
  %0 = chlo.erf_inv %a0 : tensor<4xf64> -> tensor<4xf64>
  return %0 : tensor<4xf64>
}

// -----
// From SciPy.
// flags: --rel-error=1e-12
// input: f64[4] {-2.5, 0.1, 7.5, 1e5}
// expect: f64[4] {-0.05624371649767401, 2.252712651734206, 7.534364236758734, 1051287.708973657}
func.func @main(%a0: tensor<4xf64>) -> tensor<4xf64> {
  %0 = chlo.lgamma %a0 : tensor<4xf64> -> tensor<4xf64>
  return %0 : tensor<4xf64>
}

// -----
// From SciPy.
// flags: --rel-error=1e-12
// input: f64[4] {-2.5, 0.1, 7.5, 1e5}
// expect: f64[4] {1.103156640645243, -10.423754940411076, 1.946757484246087, 11.512920464961896}
func.func @main(%a0: tensor<4xf64>) -> tensor<4xf64> {
  %0 = chlo.digamma %a0 : tensor<4xf64> -> tensor<4xf64>
  return %0 : tensor<4xf64>
}

// -----
// From SciPy.
// flags: --rel-error=1e-12
// input: f64[4] {-1, 0.5, 19, 100}
// expect: f64[4] {-0.207910415349708, 0.156420803184872, 0.089686056821615, 0.03974415302513}
func.func @main(%a0: tensor<4xf64>) -> tensor<4xf64> {
  %0 = chlo.bessel_i1e %a0 : tensor<4xf64> -> tensor<4xf64>
  return %0 : tensor<4xf64>
}

// -----
// From SciPy.
// flags: --rel-error=1e-12
// input: f64[4] {2, 3.5, 2, 1.5}
// input: f64[4] {1, 0.25, -1.5, 100}
// expect: f64[4] {1.644934066848227, 128.54695896428433, 9.379246644989124, 0.200501249981772}
func.func @main(%a0: tensor<4xf64>, %a1: tensor<4xf64>) -> tensor<4xf64> {
  %0 = chlo.zeta %a0, %a1 : tensor<4xf64>, tensor<4xf64> -> tensor<4xf64>
  return %0 : tensor<4xf64>
}

// -----
// From SciPy.
// flags: --rel-error=1e-12
// input: f64[4] {0, 1, 2, 5}
// input: f64[4] {1, 0.25, 3, 100}
// expect: f64[4] {-0.5772156649015329, 17.19732915450711, -0.1541138063191886, 2.460599944011996e-09}
func.func @main(%a0: tensor<4xf64>, %a1: tensor<4xf64>) -> tensor<4xf64> {
  %0 = chlo.polygamma %a0, %a1 : tensor<4xf64>, tensor<4xf64> -> tensor<4xf64>
  return %0 : tensor<4xf64>
}

// -----
// From the C standard.
// flags: --exact
// input: f64[4] {1, -0, -5e-324, inf}
// input: f64[4] {0, -1, 1, 0}
// expect: f64[4] {0.9999999999999999, -5e-324, -0, 1.7976931348623157e+308}
func.func @main(%a0: tensor<4xf64>, %a1: tensor<4xf64>) -> tensor<4xf64> {
  %0 = chlo.next_after %a0, %a1 : tensor<4xf64>, tensor<4xf64> -> tensor<4xf64>
  return %0 : tensor<4xf64>
}

// -----
// In f32, whose series are shorter. From SciPy.
// flags: --rel-error=2e-7
// input: f32[2] {0.5, 4}
// expect: (f32[2] {0.47950012, 1.5417258e-08}, f32[2] {0.47693628, nan}, f32[2] {0.4636476, 1.3258177})
func.func @main(%x: tensor<2xf32>) -> (tensor<2xf32>, tensor<2xf32>, tensor<2xf32>) {
  %0 = chlo.erfc %x : tensor<2xf32> -> tensor<2xf32>
  %1 = "chlo.erf_inv"(%x) : (tensor<2xf32>) -> tensor<2xf32>
  %2 = chlo.atan %x : tensor<2xf32> -> tensor<2xf32>
  return %0, %1, %2 : tensor<2xf32>, tensor<2xf32>, tensor<2xf32>
}

// -----
// From the definitions.
// input: f32[3] {2, -inf, 5}
// input: c64[] (1, 2)
// expect: (f32[2] {5, 2}, s32[2] {2, 0}, pred[3] {0, 1, 0}, f32[2,3] {{-3, -inf, 0}, {0, -inf, 3}}, f32[3] {2, 2, 5}, c64[] (-3, -4), f32[1] {5})
func.func @main(%x: tensor<3xf32>, %z: tensor<complex<f32>>) -> (tensor<2xf32>, tensor<2xi32>, tensor<3xi1>, tensor<2x3xf32>, tensor<3xf32>, tensor<complex<f32>>, tensor<1xf32>) {
  %values, %indices = chlo.top_k(%x, k = 2) : tensor<3xf32> -> (tensor<2xf32>, tensor<2xi32>)
  %0 = chlo.is_inf %x : tensor<3xf32> -> tensor<3xi1>
  %column = stablehlo.reshape %values : (tensor<2xf32>) -> tensor<2x1xf32>
  %1 = chlo.broadcast_subtract %x, %column : (tensor<3xf32>, tensor<2x1xf32>) -> tensor<2x3xf32>
  %zero = chlo.constant dense<0.0> : tensor<f32>
  %2:2 = chlo.scan(%x) inits (%zero) dimension=0 attributes {is_reverse = false} {
  ^bb0(%input: tensor<f32>, %carry: tensor<f32>):
    %most = stablehlo.maximum %input, %carry : tensor<f32>
    stablehlo.return %most, %most : tensor<f32>, tensor<f32>
  } : (tensor<3xf32>, tensor<f32>) -> (tensor<3xf32>, tensor<f32>)
  %3 = chlo.square %z : tensor<complex<f32>> -> tensor<complex<f32>>
  %4 = chlo.conj %3 : tensor<complex<f32>> -> tensor<complex<f32>>
  %5 = stablehlo.custom_call @ApproxTopK(%x, %zero) {backend_config = "", called_computations = [@greater], mhlo.backend_config = {reduction_dim = 0 : i64, top_k = 1 : i64}} : (tensor<3xf32>, tensor<f32>) -> tensor<1xf32>
  return %values, %indices, %0, %1, %2#0, %4, %5 : tensor<2xf32>, tensor<2xi32>, tensor<3xi1>, tensor<2x3xf32>, tensor<3xf32>, tensor<complex<f32>>, tensor<1xf32>
}
func.func private @greater(%a: tensor<f32>, %b: tensor<f32>) -> tensor<i1> {
  %0 = stablehlo.compare GT, %a, %b : (tensor<f32>, tensor<f32>) -> tensor<i1>
  return %0 : tensor<i1>
}
