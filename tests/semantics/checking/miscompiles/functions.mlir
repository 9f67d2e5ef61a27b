// Functions that a release of LLVM miscompiles. `args` are inputs on which it shows; a list fills a memref.

// -----
// fault: a round trip through i16 is dropped
// report: https://github.com/llvm/llvm-project/issues/90296
// pass: canonicalize
// release: 22
// args: [70000, 3]
func.func @ring_slot(%ticket: index, %base: index) -> index {
  %short = arith.index_cast %ticket : index to i16
  %wrapped = arith.index_cast %short : i16 to index
  %slot = arith.addi %base, %wrapped : index
  return %slot : index
}

// -----
// fault: the high half of an i1 product takes the sign
// report: https://github.com/llvm/llvm-project/issues/88732
// pass: canonicalize
// release: 16
// fixed: 19
// args: [1, 5]
func.func @carry_of_flag(%flag: i1, %count: i32) -> i32 {
  %set = arith.constant true
  %low, %high = arith.mulsi_extended %flag, %set : i1
  %carry = arith.extui %high : i1 to i32
  %sum = arith.addi %count, %carry : i32
  return %sum : i32
}

// -----
// fault: a constant remainder is rounded to nearest
// report: https://github.com/llvm/llvm-project/issues/94431
// pass: canonicalize
// release: 16
// fixed: 19
// args: [1.0]
func.func @phase(%offset: f32) -> f32 {
  %angle = arith.constant 630.0 : f32
  %turn = arith.constant 360.0 : f32
  %rest = arith.remf %angle, %turn : f32
  %phase = arith.addf %rest, %offset : f32
  return %phase : f32
}

// -----
// fault: a value that a while loop forwards twice takes the wrong arm
// report: https://github.com/llvm/llvm-project/issues/219456
// pass: canonicalize
// release: 22
// fixed: 19
// args: [40]
func.func @sum_of_halvings(%start: i32) -> i32 {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %end:3 = scf.while (%n = %start, %sum = %zero) : (i32, i32) -> (i32, i32, i32) {
    %more = arith.cmpi sgt, %n, %one : i32
    %next = scf.if %more -> i32 {
      %half = arith.shrsi %n, %one : i32
      scf.yield %half : i32
    } else {
      scf.yield %zero : i32
    }
    scf.condition(%more) %next, %next, %sum : i32, i32, i32
  } do {
  ^bb0(%n: i32, %term: i32, %sum: i32):
    %grown = arith.addi %sum, %term : i32
    scf.yield %n, %grown : i32, i32
  }
  return %end#2 : i32
}

// -----
// fault: the least integer is negated on the way to its quotient
// report: https://github.com/llvm/llvm-project/pull/133774
// pass: arith-expand
// release: 19
// fixed: 22
// args: [-2147483648]
func.func @first_page(%offset: i32) -> i32 {
  %page = arith.constant 4096 : i32
  %first = arith.ceildivsi %offset, %page : i32
  return %first : i32
}

// -----
// fault: a shift is narrowed below its amount
// report: https://github.com/llvm/llvm-project/issues/218191
// pass: arith-int-range-narrowing{int-bitwidths-supported=32}
// release: 22
// args: [200, 33]
func.func @decayed(%weight: i8, %age: i64) -> i64 {
  %most = arith.constant 63 : i64
  %wide = arith.extui %weight : i8 to i64
  %halvings = arith.minui %age, %most : i64
  %left = arith.shrui %wide, %halvings : i64
  return %left : i64
}

// -----
// fault: the range of a shift that overflows is too small
// report: https://github.com/llvm/llvm-project/issues/82158
// pass: int-range-optimizations
// release: 16
// fixed: 19
// args: [2]
func.func @top_bits_are_low(%code: i32) -> i32 {
  %four = arith.constant 4 : i32
  %place = arith.constant 30 : i32
  %limit = arith.constant 1000 : i32
  %clamped = arith.minui %code, %four : i32
  %packed = arith.shli %clamped, %place : i32
  %low = arith.cmpi ult, %packed, %limit : i32
  %answer = arith.extui %low : i1 to i32
  return %answer : i32
}

// -----
// fault: coalescing confuses the outer loop's value with the inner's
// report: https://github.com/llvm/llvm-project/issues/216289
// pass: affine-loop-coalescing
// release: 22
// args: [[1, 2, 3, 4, 5, 6]]
func.func @chained_rows(%table: memref<2x3xi32>) -> i32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %seed = arith.constant 7 : i32
  %hash = scf.for %row = %c0 to %c2 step %c1 iter_args(%key = %seed) -> i32 {
    %next = scf.for %column = %c0 to %c3 step %c1 iter_args(%sum = %key) -> i32 {
      %entry = memref.load %table[%row, %column] : memref<2x3xi32>
      %mixed = arith.xori %entry, %key : i32
      %grown = arith.addi %sum, %mixed : i32
      scf.yield %grown : i32
    }
    scf.yield %next : i32
  }
  return %hash : i32
}

// -----
// fault: peeling makes an empty loop run
// report: https://github.com/llvm/llvm-project/issues/223232
// pass: scf-for-loop-peeling
// release: 22
// args: [9, 6]
func.func @chunks_between(%first: index, %last: index) -> i32 {
  %width = arith.constant 4 : index
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %chunks = scf.for %at = %first to %last step %width iter_args(%count = %zero) -> i32 {
    %more = arith.addi %count, %one : i32
    scf.yield %more : i32
  }
  return %chunks : i32
}

// -----
// fault: a factor of any sign is folded into a loop's step
// report: https://github.com/llvm/llvm-project/issues/56235
// pass: scf-for-loop-range-folding
// release: 22
// args: [4, -2]
func.func @sum_of_offsets(%count: index, %stride: index) -> index {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %total = scf.for %at = %c0 to %count step %c1 iter_args(%sum = %c0) -> index {
    %offset = arith.muli %at, %stride : index
    %grown = arith.addi %sum, %offset : index
    scf.yield %grown : index
  }
  return %total : index
}

// -----
// fault: a store is hoisted out of a loop that never runs
// report: https://github.com/llvm/llvm-project/issues/128273
// pass: affine-loop-invariant-code-motion
// release: 22
// args: [[0], [1, 2, 3, 4, 5, 6, 7, 8], 0]
func.func @clear_and_mark(%dirty: memref<1xi32>, %rows: memref<8xi32>, %count: index) {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  affine.for %row = 0 to min affine_map<()[count] -> (count, 8)>()[%count] {
    affine.store %zero, %rows[%row] : memref<8xi32>
    affine.store %one, %dirty[0] : memref<1xi32>
  }
  return
}

// -----
// fault: unroll-and-jam reverses a dependence
// report: https://github.com/llvm/llvm-project/pull/196554
// pass: affine-loop-unroll-jam{unroll-jam-factor=2}
// release: 22
// args: [[1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12]]
func.func @pascal(%rows: memref<3x4xi32>) {
  affine.for %row = 0 to 2 {
    affine.for %at = 0 to 3 {
      %left = affine.load %rows[%row, %at] : memref<3x4xi32>
      %right = affine.load %rows[%row, %at + 1] : memref<3x4xi32>
      %sum = arith.addi %left, %right : i32
      affine.store %sum, %rows[%row + 1, %at] : memref<3x4xi32>
    }
  }
  return
}

// -----
// fault: a load through `expand_shape` keeps its vector's shape
// report: https://github.com/llvm/llvm-project/pull/177016
// pass: fold-memref-alias-ops
// release: 22
// args: [[1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16], [0, 0, 0, 0]]
func.func @first_block(%rows: memref<2x8xi32>, %out: memref<2x2xi32>) {
  %c0 = arith.constant 0 : index
  %blocks = memref.expand_shape %rows [[0], [1, 2]] output_shape [2, 2, 4] : memref<2x8xi32> into memref<2x2x4xi32>
  %zero = arith.constant 0 : i32
  %corner = vector.transfer_read %blocks[%c0, %c0, %c0], %zero {in_bounds = [true, true]} : memref<2x2x4xi32>, vector<2x2xi32>
  vector.transfer_write %corner, %out[%c0, %c0] : vector<2x2xi32>, memref<2x2xi32>
  return
}
