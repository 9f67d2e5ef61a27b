// One warp's C += A B, in the form mk,kn->mn, with A and B in shared memory.
#mk = affine_map<(m, n, k) -> (m, k)>
#kn = affine_map<(m, n, k) -> (k, n)>
#mn = affine_map<(m, n, k) -> (m, n)>
func.func @contract(%A: memref<16x16xf16, 3>, %B: memref<16x8xf16, 3>, %C: memref<16x8xf32>) {
  %c0 = arith.constant 0 : index
  %pad16 = arith.constant 0.0 : f16
  %pad32 = arith.constant 0.0 : f32
  %a = vector.transfer_read %A[%c0, %c0], %pad16 {in_bounds = [true, true]} : memref<16x16xf16, 3>, vector<16x16xf16>
  %b = vector.transfer_read %B[%c0, %c0], %pad16 {in_bounds = [true, true]} : memref<16x8xf16, 3>, vector<16x8xf16>
  %c = vector.transfer_read %C[%c0, %c0], %pad32 {in_bounds = [true, true]} : memref<16x8xf32>, vector<16x8xf32>
  %d = vector.contract {indexing_maps = [#mk, #kn, #mn], iterator_types = ["parallel", "parallel", "reduction"], kind = #vector.kind<add>} %a, %b, %c : vector<16x16xf16>, vector<16x8xf16> into vector<16x8xf32>
  vector.transfer_write %d, %C[%c0, %c0] {in_bounds = [true, true]} : vector<16x8xf32>, memref<16x8xf32>
  return
}
