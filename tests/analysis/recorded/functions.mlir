#map = affine_map<(d0) -> (d0 + 1)>
module {
func.func @f(%a: i32, %i: index) -> (i32, index) {
  %z = arith.constant 0 : i32
  %0 = arith.addi %a, %z : i32
  %1 = arith.muli %0, %a : i32
  %2 = arith.muli %0, %a : i32
  %3 = arith.addi %1, %2 : i32
  %j = affine.apply #map(%i)
  return %3, %j : i32, index
}
func.func @g(%a: i32) -> i32 {
  %1 = arith.muli %a, %a : i32
  %2 = arith.muli %a, %a : i32
  %3 = arith.addi %1, %2 : i32
  %4, %5 = func.call @h(%3) : (i32) -> (i32, i32)
  return %4 : i32
}
func.func private @h(i32) -> (i32, i32)
}
