// C = A @ transpose(B), as Triton 2 writes it. %buffer is unused, for experiments.
#rows = #triton_gpu.blocked<{sizePerThread = [1, 8], threadsPerWarp = [8, 4], warpsPerCTA = [4, 1], order = [1, 0]}>
#mma = #triton_gpu.mma<{versionMajor = 2, versionMinor = 0, warpsPerCTA = [2, 2]}>
#lhs = #triton_gpu.dot_op<{opIdx = 0, parent = #mma, kWidth = 2}>
#rhs = #triton_gpu.dot_op<{opIdx = 1, parent = #mma, kWidth = 2}>
#shared = #triton_gpu.shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [0, 1]}>
#shared1 = #triton_gpu.shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [1, 0]}>
module attributes {"triton_gpu.num-warps" = 4 : i32, "triton_gpu.threads-per-warp" = 32 : i32} {
  tt.func public @dot_transpose(%a_ptr: !tt.ptr<f16>, %b_ptr: !tt.ptr<f16>, %c_ptr: !tt.ptr<f32>, %buffer: tensor<32x32xf16, #shared>) {
    %stride = arith.constant dense<32> : tensor<32x1xi32, #rows>
    %zero = arith.constant dense<0.000000e+00> : tensor<32x32xf32, #mma>
    %i = tt.make_range {end = 32 : i32, start = 0 : i32} : tensor<32xi32, #triton_gpu.slice<{dim = 1, parent = #rows}>>
    %j = tt.make_range {end = 32 : i32, start = 0 : i32} : tensor<32xi32, #triton_gpu.slice<{dim = 0, parent = #rows}>>
    %row = tt.expand_dims %i {axis = 1 : i32} : (tensor<32xi32, #triton_gpu.slice<{dim = 1, parent = #rows}>>) -> tensor<32x1xi32, #rows>
    %column = tt.expand_dims %j {axis = 0 : i32} : (tensor<32xi32, #triton_gpu.slice<{dim = 0, parent = #rows}>>) -> tensor<1x32xi32, #rows>
    %start = arith.muli %row, %stride : tensor<32x1xi32, #rows>
    %starts = tt.broadcast %start : (tensor<32x1xi32, #rows>) -> tensor<32x32xi32, #rows>
    %columns = tt.broadcast %column : (tensor<1x32xi32, #rows>) -> tensor<32x32xi32, #rows>
    %offsets = arith.addi %starts, %columns : tensor<32x32xi32, #rows>
    %a_base = tt.splat %a_ptr : (!tt.ptr<f16>) -> tensor<32x32x!tt.ptr<f16>, #rows>
    %a_at = tt.addptr %a_base, %offsets : tensor<32x32x!tt.ptr<f16>, #rows>, tensor<32x32xi32, #rows>
    %b_base = tt.splat %b_ptr : (!tt.ptr<f16>) -> tensor<32x32x!tt.ptr<f16>, #rows>
    %b_at = tt.addptr %b_base, %offsets : tensor<32x32x!tt.ptr<f16>, #rows>, tensor<32x32xi32, #rows>
    %c_base = tt.splat %c_ptr : (!tt.ptr<f32>) -> tensor<32x32x!tt.ptr<f32>, #rows>
    %c_at = tt.addptr %c_base, %offsets : tensor<32x32x!tt.ptr<f32>, #rows>, tensor<32x32xi32, #rows>
    %a16 = tt.load %a_at {cache = 1 : i32, evict = 1 : i32, isVolatile = false} : tensor<32x32xf16, #rows>
    %b16 = tt.load %b_at {cache = 1 : i32, evict = 1 : i32, isVolatile = false} : tensor<32x32xf16, #rows>
    %a = triton_gpu.convert_layout %a16 : (tensor<32x32xf16, #rows>) -> tensor<32x32xf16, #lhs>
    %staged = triton_gpu.convert_layout %b16 : (tensor<32x32xf16, #rows>) -> tensor<32x32xf16, #shared>
    %turned = tt.trans %staged : (tensor<32x32xf16, #shared>) -> tensor<32x32xf16, #shared1>
    %b = triton_gpu.convert_layout %turned : (tensor<32x32xf16, #shared1>) -> tensor<32x32xf16, #rhs>
    %product = tt.dot %a, %b, %zero {allowTF32 = true} : tensor<32x32xf16, #lhs> * tensor<32x32xf16, #rhs> -> tensor<32x32xf32, #mma>
    %result = triton_gpu.convert_layout %product : (tensor<32x32xf32, #mma>) -> tensor<32x32xf32, #rows>
    tt.store %c_at, %result {cache = 1 : i32, evict = 1 : i32} : tensor<32x32xf32, #rows>
    tt.return
  }
}
