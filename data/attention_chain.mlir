// The two products of attention on one 32x32 tile: exp2(Q Kᵀ - row maximum) V.
#mk = affine_map<(m, n, k) -> (m, k)>
#nk = affine_map<(m, n, k) -> (n, k)>
#kn = affine_map<(m, n, k) -> (k, n)>
#mn = affine_map<(m, n, k) -> (m, n)>
func.func @attention_chain(%q: vector<32x32xf16>, %k: vector<32x32xf16>, %v: vector<32x32xf16>) -> vector<32x32xf32> {
  %zero = arith.constant dense<0.0> : vector<32x32xf32>
  %lowest = arith.constant dense<-1.0e+04> : vector<32xf32>
  %s = vector.contract {indexing_maps = [#mk, #nk, #mn], iterator_types = ["parallel", "parallel", "reduction"], kind = #vector.kind<add>} %q, %k, %zero : vector<32x32xf16>, vector<32x32xf16> into vector<32x32xf32>
  %max = vector.multi_reduction <maximumf>, %s, %lowest [1] : vector<32x32xf32> to vector<32xf32>
  %columns = vector.broadcast %max : vector<32xf32> to vector<32x32xf32>
  %rows = vector.transpose %columns, [1, 0] : vector<32x32xf32> to vector<32x32xf32>
  %shifted = arith.subf %s, %rows : vector<32x32xf32>
  %exp = math.exp2 %shifted : vector<32x32xf32>
  %p = arith.truncf %exp : vector<32x32xf32> to vector<32x32xf16>
  %o = vector.contract {indexing_maps = [#mk, #kn, #mn], iterator_types = ["parallel", "parallel", "reduction"], kind = #vector.kind<add>} %p, %v, %zero : vector<32x32xf16>, vector<32x32xf16> into vector<32x32xf32>
  return %o : vector<32x32xf32>
}
