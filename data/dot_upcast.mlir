// C += (A as f16) * 0.5 @ B, with A in 8 bits, as Triton 2 writes it. %tile is unused, for experiments.
#rows = #triton_gpu.blocked<{sizePerThread = [1, 8], threadsPerWarp = [8, 4], warpsPerCTA = [4, 1], order = [1, 0]}>
#mma = #triton_gpu.mma<{versionMajor = 2, versionMinor = 0, warpsPerCTA = [2, 2]}>
#lhs = #triton_gpu.dot_op<{opIdx = 0, parent = #mma, kWidth = 2}>
#rhs = #triton_gpu.dot_op<{opIdx = 1, parent = #mma, kWidth = 2}>
module attributes {"triton_gpu.num-warps" = 4 : i32, "triton_gpu.threads-per-warp" = 32 : i32} {
  tt.func public @dot_upcast(%a_ptr: !tt.ptr<i8>, %b_ptr: !tt.ptr<f16>, %c_ptr: !tt.ptr<f32>, %tile: tensor<32x32xf16, #rows>) {
    %stride = arith.constant dense<32> : tensor<32x1xi32, #rows>
    %half = arith.constant dense<5.000000e-01> : tensor<32x32xf16, #rows>
    %i = tt.make_range {end = 32 : i32, start = 0 : i32} : tensor<32xi32, #triton_gpu.slice<{dim = 1, parent = #rows}>>
    %j = tt.make_range {end = 32 : i32, start = 0 : i32} : tensor<32xi32, #triton_gpu.slice<{dim = 0, parent = #rows}>>
    %row = tt.expand_dims %i {axis = 1 : i32} : (tensor<32xi32, #triton_gpu.slice<{dim = 1, parent = #rows}>>) -> tensor<32x1xi32, #rows>
    %column = tt.expand_dims %j {axis = 0 : i32} : (tensor<32xi32, #triton_gpu.slice<{dim = 0, parent = #rows}>>) -> tensor<1x32xi32, #rows>
    %start = arith.muli %row, %stride : tensor<32x1xi32, #rows>
    %starts = tt.broadcast %start : (tensor<32x1xi32, #rows>) -> tensor<32x32xi32, #rows>
    %columns = tt.broadcast %column : (tensor<1x32xi32, #rows>) -> tensor<32x32xi32, #rows>
    %offsets = arith.addi %starts, %columns : tensor<32x32xi32, #rows>
    %a_base = tt.splat %a_ptr : (!tt.ptr<i8>) -> tensor<32x32x!tt.ptr<i8>, #rows>
    %a_at = tt.addptr %a_base, %offsets : tensor<32x32x!tt.ptr<i8>, #rows>, tensor<32x32xi32, #rows>
    %b_base = tt.splat %b_ptr : (!tt.ptr<f16>) -> tensor<32x32x!tt.ptr<f16>, #rows>
    %b_at = tt.addptr %b_base, %offsets : tensor<32x32x!tt.ptr<f16>, #rows>, tensor<32x32xi32, #rows>
    %c_base = tt.splat %c_ptr : (!tt.ptr<f32>) -> tensor<32x32x!tt.ptr<f32>, #rows>
    %c_at = tt.addptr %c_base, %offsets : tensor<32x32x!tt.ptr<f32>, #rows>, tensor<32x32xi32, #rows>
    %a8 = tt.load %a_at {cache = 1 : i32, evict = 1 : i32, isVolatile = false} : tensor<32x32xi8, #rows>
    %b16 = tt.load %b_at {cache = 1 : i32, evict = 1 : i32, isVolatile = false} : tensor<32x32xf16, #rows>
    %c32 = tt.load %c_at {cache = 1 : i32, evict = 1 : i32, isVolatile = false} : tensor<32x32xf32, #rows>
    %a16 = arith.sitofp %a8 : tensor<32x32xi8, #rows> to tensor<32x32xf16, #rows>
    %scaled = arith.mulf %a16, %half : tensor<32x32xf16, #rows>
    %a = triton_gpu.convert_layout %scaled : (tensor<32x32xf16, #rows>) -> tensor<32x32xf16, #lhs>
    %b = triton_gpu.convert_layout %b16 : (tensor<32x32xf16, #rows>) -> tensor<32x32xf16, #rhs>
    %c = triton_gpu.convert_layout %c32 : (tensor<32x32xf32, #rows>) -> tensor<32x32xf32, #mma>
    %product = tt.dot %a, %b, %c {allowTF32 = true} : tensor<32x32xf16, #lhs> * tensor<32x32xf16, #rhs> -> tensor<32x32xf32, #mma>
    %result = triton_gpu.convert_layout %product : (tensor<32x32xf32, #mma>) -> tensor<32x32xf32, #rows>
    tt.store %c_at, %result {cache = 1 : i32, evict = 1 : i32} : tensor<32x32xf32, #rows>
    tt.return
  }
}
