// llvm15_before after mlir-opt 15.0.6 --convert-vector-to-gpu=use-nvgpu. It computes something else.
#map0 = affine_map<(d0, d1, d2) -> (d0, d2)>
#map1 = affine_map<(d0, d1, d2) -> (d1, d2)>
#map2 = affine_map<(d0, d1, d2) -> (d0, d1)>
module {
  func.func @matmul(%arg0: vector<4x4xf32>, %arg1: vector<4x4xf32>, %arg2: vector<4x4xf32>) -> vector<4x4xf32> {
    %0 = vector.transpose %arg0, [1, 0] : vector<4x4xf32> to vector<4x4xf32>
    %1 = vector.contract {indexing_maps = [#map0, #map1, #map2], iterator_types = ["parallel", "parallel", "reduction"], kind = #vector.kind<add>} %0, %arg1, %arg2 : vector<4x4xf32>, vector<4x4xf32> into vector<4x4xf32>
    return %1 : vector<4x4xf32>
  }
}
