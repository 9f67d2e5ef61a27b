// llvm22_before after mlir-opt 22.1.8 --convert-vector-to-gpu=use-nvgpu. It computes something else.
#map = affine_map<()[s0] -> (s0 mod 8)>
#map1 = affine_map<()[s0] -> ((s0 floordiv 8) * 8)>
#map2 = affine_map<()[s0] -> (s0 floordiv 4)>
#map3 = affine_map<()[s0] -> (s0 * 2 - (s0 floordiv 4) * 8)>
#map4 = affine_map<()[s0] -> (s0 floordiv 4 + 8)>
#map5 = affine_map<()[s0] -> ((s0 floordiv 16) * 8)>
#map6 = affine_map<()[s0] -> (s0 mod 16)>
#map7 = affine_map<(d0, d1) -> (d1, d0)>
#map8 = affine_map<(d0, d1, d2) -> (d0, d2)>
#map9 = affine_map<(d0, d1, d2) -> (d1, d2)>
#map10 = affine_map<(d0, d1, d2) -> (d0, d1)>
module {
  func.func @matmul(%arg0: memref<128x128xf16, #gpu.address_space<workgroup>>, %arg1: memref<128x128xf16, #gpu.address_space<workgroup>>, %arg2: memref<128x128xf16>) {
    %c0 = arith.constant 0 : index
    %cst = arith.constant 0.000000e+00 : f16
    %0 = gpu.lane_id
    %1 = affine.apply #map()[%0]
    %2 = affine.apply #map1()[%0]
    %3 = nvgpu.ldmatrix %arg1[%1, %2] {numTiles = 2 : i32, transpose = false} : memref<128x128xf16, #gpu.address_space<workgroup>> -> vector<2x2xf16>
    %4 = vector.transfer_read %arg1[%c0, %c0], %cst {in_bounds = [true, true]} : memref<128x128xf16, #gpu.address_space<workgroup>>, vector<8x16xf16>
    %5 = gpu.lane_id
    %cst_0 = arith.constant 0.000000e+00 : f16
    %6 = vector.broadcast %cst_0 : f16 to vector<2x2xf16>
    %c0_1 = arith.constant 0 : index
    %7 = affine.apply #map2()[%5]
    %8 = affine.apply #map3()[%5]
    %9 = vector.load %arg2[%7, %8] : memref<128x128xf16>, vector<2xf16>
    %10 = vector.insert %9, %6 [0] : vector<2xf16> into vector<2x2xf16>
    %c2 = arith.constant 2 : index
    %11 = affine.apply #map4()[%5]
    %12 = affine.apply #map3()[%5]
    %13 = vector.load %arg2[%11, %12] : memref<128x128xf16>, vector<2xf16>
    %14 = vector.insert %13, %10 [1] : vector<2xf16> into vector<2x2xf16>
    %15 = vector.transfer_read %arg2[%c0, %c0], %cst {in_bounds = [true, true]} : memref<128x128xf16>, vector<16x8xf16>
    %16 = gpu.lane_id
    %17 = affine.apply #map5()[%16]
    %18 = affine.apply #map6()[%16]
    %19 = nvgpu.ldmatrix %arg0[%18, %17] {numTiles = 4 : i32, transpose = true} : memref<128x128xf16, #gpu.address_space<workgroup>> -> vector<4x2xf16>
    %20 = vector.transfer_read %arg0[%c0, %c0], %cst {in_bounds = [true, true], permutation_map = #map7} : memref<128x128xf16, #gpu.address_space<workgroup>>, vector<16x16xf16>
    %21 = nvgpu.mma.sync(%19, %3, %14) {mmaShape = [16, 8, 16]} : (vector<4x2xf16>, vector<2x2xf16>, vector<2x2xf16>) -> vector<2x2xf16>
    %22 = vector.contract {indexing_maps = [#map8, #map9, #map10], iterator_types = ["parallel", "parallel", "reduction"], kind = #vector.kind<add>} %20, %4, %15 : vector<16x16xf16>, vector<8x16xf16> into vector<16x8xf16>
    %23 = gpu.lane_id
    %c0_2 = arith.constant 0 : index
    %24 = vector.extract %21[0] : vector<2xf16> from vector<2x2xf16>
    %25 = affine.apply #map2()[%23]
    %26 = affine.apply #map3()[%23]
    vector.store %24, %arg2[%25, %26] : memref<128x128xf16>, vector<2xf16>
    %c2_3 = arith.constant 2 : index
    %27 = vector.extract %21[1] : vector<2xf16> from vector<2x2xf16>
    %28 = affine.apply #map4()[%23]
    %29 = affine.apply #map3()[%23]
    vector.store %27, %arg2[%28, %29] : memref<128x128xf16>, vector<2xf16>
    return
  }
}
