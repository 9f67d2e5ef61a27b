// A 16x16 A operand that lies transposed in shared memory. llvm22_after is what LLVM 22 makes of it.
func.func @matmul(%A: memref<128x128xf16, #gpu.address_space<workgroup>>, %B: memref<128x128xf16, #gpu.address_space<workgroup>>, %C: memref<128x128xf16>) {
  %c0 = arith.constant 0 : index
  %pad_f16 = arith.constant 0.0 : f16
  %a = vector.transfer_read %A[%c0, %c0], %pad_f16 {in_bounds = [true, true]} : memref<128x128xf16, #gpu.address_space<workgroup>>, vector<16x16xf16>
  %b = vector.transfer_read %B[%c0, %c0], %pad_f16 {in_bounds = [true, true]} : memref<128x128xf16, #gpu.address_space<workgroup>>, vector<8x16xf16>
  %c = vector.transfer_read %C[%c0, %c0], %pad_f16 {in_bounds = [true, true]} : memref<128x128xf16>, vector<16x8xf16>
  %d = vector.contract {indexing_maps = [affine_map<(m, n, k) -> (k, m)>, affine_map<(m, n, k) -> (n, k)>, affine_map<(m, n, k) -> (m, n)>], iterator_types = ["parallel", "parallel", "reduction"], kind = #vector.kind<add>} %a, %b, %c : vector<16x16xf16>, vector<8x16xf16> into vector<16x8xf16>
  vector.transfer_write %d, %C[%c0, %c0] {in_bounds = [true, true]} : vector<16x8xf16>, memref<128x128xf16>
  return
}
