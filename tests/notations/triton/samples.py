"""Random Gluon layouts, as source text with a shape, over the whole of each class's parameters."""

import random


def _split(rng, bits, rank):
    sizes = [1] * rank
    for _ in range(bits):
        sizes[rng.randrange(rank)] *= 2
    return sizes


def _shape(rng, rank, low=0):
    return [2 ** rng.randint(low, {1: 10, 2: 9, 3: 6}.get(rank, 4)) for _ in range(rank)]


def _steps(shape):
    return [
        [1 << bit if at == dim else 0 for at in range(len(shape))]
        for dim, size in enumerate(shape)
        for bit in range(size.bit_length() - 1)
    ]


def _shuffled(rng, items):
    return rng.sample(list(items), len(items))


def _cluster(rng, rank):
    if rng.random() < 0.6:
        return []
    return _shuffled(rng, _steps(_split(rng, rng.randint(0, 3), rank)) + [[0] * rank] * rng.randint(0, 1))


def _warps(rng, rank):
    return _split(rng, rng.randint(0, 4), rank)


def blocked(rng, rank):
    sizes = _split(rng, rng.randint(0, 4), rank), _split(rng, rng.choice([5, 6]), rank), _warps(rng, rank)
    return f"gl.BlockedLayout({', '.join(map(str, sizes))}, {_shuffled(rng, range(rank))}, {_cluster(rng, rank)})"


def mma_v2(rng, rank):
    instruction = [1] * (rank - 2) + [rng.choice([16, 16, 8]), 8]
    return f"gl.NVMMADistributedLayout([2, 0], {_warps(rng, rank)}, {instruction}, {_cluster(rng, rank)})"


def mma_v3(rng, rank):
    warps, instruction = [4 << rng.randint(0, 2), 1 << rng.randint(0, 2)], [16, 8 << rng.randint(0, 5), 16]
    return f"gl.NVMMADistributedLayout([3, 0], {warps}, {instruction}, {_cluster(rng, rank)})"


def mfma(rng, rank):
    instruction = rng.choice([[32, 32, 8], [16, 16, 16], [4, 64, 64], [64, 4, 64]])
    transposed, bits = instruction[0] == 64 or rng.random() < 0.5, rng.choice([32, 32, 64])
    tiles = _split(rng, rng.choice([0, 0, 1, 2, 3]), rank)
    rest = f"{transposed}, {_warps(rng, rank)}, {bits}, {tiles}, {_cluster(rng, rank)}"
    return f"gl.amd.AMDMFMALayout({rng.randint(1, 4)}, {instruction}, {rest})"


def wmma(rng, rank):
    version = rng.randint(1, 3)
    third = [[16, 16, 4], [16, 16, 32], [16, 16, 64], [16, 16, 128], [32, 16, 128]]
    instruction = rng.choice({1: [[16, 16, 16]], 2: [[16, 16, 16], [16, 16, 32]], 3: third}[version])
    steps = _shuffled(rng, _steps(_warps(rng, rank)) + [[0] * rank] * rng.choice([0, 0, 1]))
    cut = min(rng.randint(0, 2), len(steps))
    registers, warps = steps[:cut], steps[cut:]
    if registers and warps and rng.random() < 0.3:
        warps[0] = [a ^ b for a, b in zip(warps[0], registers[0], strict=True)]
    rest = f"{warps}, {registers}, {instruction}, {_cluster(rng, rank)}, {rank}"
    return f"gl.amd.AMDWMMALayout({version}, {rng.random() < 0.5}, {rest})"


def linear(rng, rank):
    shape = _split(rng, rng.randint(5, 11), rank)
    steps = _shuffled(rng, _steps(shape) + [[0] * rank] * rng.randint(0, 3))
    lanes, steps = steps[:5], steps[5:]
    first, second = sorted(rng.randint(0, len(steps)) for _ in range(2))
    warps = steps[first:second]
    if warps and rng.random() < 0.2:
        warps[0] = [a ^ b for a, b in zip(warps[0], lanes[0], strict=True)]
    return f"gl.DistributedLinearLayout({steps[:first]}, {lanes}, {warps}, {steps[second:]}, {shape})"


def dot_operand(rng, rank):
    parent = rng.choice([blocked, mma_v2, mfma, wmma] + [mma_v3] * (rank == 2))
    width = 0 if parent is blocked else rng.choice([4, 8, 16] if parent is wmma else [1, 2, 4, 8, 16, 32])
    return f"gl.DotOperandLayout({0 if parent is mma_v3 else rng.randint(0, 1)}, {parent(rng, rank)}, {width})"


def sliced(rng, rank):
    return f"gl.SliceLayout({rng.randint(0, rank)}, {distributed(rng, rank + 1)})"


def distributed(rng, rank):
    kinds = [blocked, linear] + [sliced] * (rank < 4) + [mma_v3] * (rank == 2)
    return rng.choice(kinds + [mma_v2, mfma, wmma, dot_operand, dot_operand] * (rank in (2, 3)))(rng, rank)


def swizzled(rng, rank):
    phases = ", ".join(str(1 << rng.randint(0, 4)) for _ in range(3))
    return f"gl.SwizzledSharedLayout({phases}, {_shuffled(rng, range(rank))}, {_cluster(rng, rank)})", _shape(rng, rank)


def nvmma(rng, rank):
    fp4 = rng.random() < 0.15
    width, bits = (128, 8) if fp4 else (rng.choice([0, 32, 64, 128]), rng.choice([8, 16, 32, 64]))
    text = f"gl.NVMMASharedLayout({width}, {bits}, {rank}, {rng.random() < 0.5}, {fp4}, {_cluster(rng, rank)})"
    return text, [2 ** rng.randint(1, 10 if rank < 3 else 9 if rank == 3 else 7) for _ in range(rank)]


def nvmma_default(rng, rank):
    shape, element = _shape(rng, rank, 1), rng.choice(["float16", "bfloat16", "float32", "int8", "float8e4nv"])
    return f"gl.NVMMASharedLayout.get_default_for({shape}, gl.{element}, transposed={rng.random() < 0.5})", shape


def shared_linear(rng, rank):
    shape = _shape(rng, rank, 1)
    steps = _shuffled(rng, _steps(shape))
    blocks = [steps.pop()] if len(steps) > 1 and rng.random() < 0.3 else []
    for at in range(1, len(steps)):
        if rng.random() < 0.3:
            steps[at] = [a ^ b for a, b in zip(steps[at], rng.choice(steps[:at]), strict=True)]
    return f"gl.SharedLinearLayout({steps}, {blocks})", shape


def padded(rng, rank):
    shape = _shape(rng, rank, 1)
    pairs = [[1 << bit, 1 << rng.randint(0, 3)] for bit in rng.sample(range(2, 8), rng.randint(1, 2))]
    steps, blocks = _shuffled(rng, _steps(shape)), _cluster(rng, rank)
    shape = [size << sum(basis[dim] > 0 for basis in blocks) for dim, size in enumerate(shape)]
    if rng.random() < 0.5:
        order = _shuffled(rng, range(rank))
        return f"gl.PaddedSharedLayout.with_identity_for({pairs}, {shape}, {order}, {blocks})", shape
    return f"gl.PaddedSharedLayout({pairs}, {steps}, {blocks}, {shape})", shape


def samples(count, seed=0):
    rng = random.Random(seed)
    for _ in range(count):
        rank = rng.choice([1, 2, 2, 2, 3, 3, 4])
        if rng.random() < 0.7:
            yield distributed(rng, rank), _shape(rng, rank)
        else:
            yield rng.choice([swizzled, swizzled, nvmma, nvmma, nvmma_default, shared_linear, padded])(rng, rank)
