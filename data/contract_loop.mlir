// One warp's C = A B, sixteen columns of A at a time. The loop carries the sum.
#mk = affine_map<(m, n, k) -> (m, k)>
#kn = affine_map<(m, n, k) -> (k, n)>
#mn = affine_map<(m, n, k) -> (m, n)>
func.func @contract_loop(%A: memref<16x64xf16, 3>, %B: memref<64x8xf16, 3>, %C: memref<16x8xf32>) {
  %c0 = arith.constant 0 : index
  %c16 = arith.constant 16 : index
  %c64 = arith.constant 64 : index
  %pad = arith.constant 0.0 : f16
  %zero = arith.constant dense<0.0> : vector<16x8xf32>
  %d = scf.for %k = %c0 to %c64 step %c16 iter_args(%sum = %zero) -> (vector<16x8xf32>) {
    %a = vector.transfer_read %A[%c0, %k], %pad {in_bounds = [true, true]} : memref<16x64xf16, 3>, vector<16x16xf16>
    %b = vector.transfer_read %B[%k, %c0], %pad {in_bounds = [true, true]} : memref<64x8xf16, 3>, vector<16x8xf16>
    %next = vector.contract {indexing_maps = [#mk, #kn, #mn], iterator_types = ["parallel", "parallel", "reduction"], kind = #vector.kind<add>} %a, %b, %sum : vector<16x16xf16>, vector<16x8xf16> into vector<16x8xf32>
    scf.yield %next : vector<16x8xf32>
  }
  vector.transfer_write %d, %C[%c0, %c0] {in_bounds = [true, true]} : vector<16x8xf32>, memref<16x8xf32>
  return
}
