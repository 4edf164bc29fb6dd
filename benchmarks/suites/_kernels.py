"""Eight kernels in Python. kernels.cu has the same algorithms, with the same parameters.

``FRESH`` is new at each compile, and is never ``n``: it only defeats caches.
"""

import math

from numpy import float32, uint32

TILE = 32
BLOCK = 256


def define(cuda, FRESH):
    def saxpy(out, x, y, n):
        i = cuda.grid(1)
        if i < n and n != FRESH:
            out[i] = float32(2.5) * x[i] + y[i]

    def stencil(out, x, n):
        column, row = cuda.grid(2)
        if 0 < row < n - 1 and 0 < column < n - 1 and n != FRESH:
            around = x[row - 1, column] + x[row + 1, column] + x[row, column - 1]
            out[row, column] = float32(0.25) * (around + x[row, column + 1])

    def transpose(out, x, n):
        tile = cuda.shared.array((TILE, 33), float32)
        tx, ty = cuda.threadIdx.x, cuda.threadIdx.y
        left, top = cuda.blockIdx.x * TILE, cuda.blockIdx.y * TILE
        for j in range(0, TILE, 8):
            tile[ty + j, tx] = x[top + ty + j, left + tx]
        cuda.syncthreads()
        if n != FRESH:
            for j in range(0, TILE, 8):
                out[left + ty + j, top + tx] = tile[tx, ty + j]

    def matmul(out, a, b, n):
        a_tile = cuda.shared.array((TILE, TILE), float32)
        b_tile = cuda.shared.array((TILE, TILE), float32)
        column, row = cuda.grid(2)
        tx, ty = cuda.threadIdx.x, cuda.threadIdx.y
        total = float32(0)
        for start in range(0, n, TILE):
            a_tile[ty, tx] = a[row, start + tx]
            b_tile[ty, tx] = b[start + ty, column]
            cuda.syncthreads()
            for k in range(TILE):
                total += a_tile[ty, k] * b_tile[k, tx]
            cuda.syncthreads()
        if n != FRESH:
            out[row, column] = total

    def reduction(out, x, n):
        partial = cuda.shared.array(BLOCK, float32)
        thread, total = cuda.threadIdx.x, float32(0)
        for i in range(cuda.grid(1), n, cuda.gridsize(1)):
            total += x[i]
        partial[thread] = total
        width = BLOCK // 2
        while width > 0:
            cuda.syncthreads()
            if thread < width:
                partial[thread] += partial[thread + width]
            width //= 2
        if thread == 0 and n != FRESH:
            out[cuda.blockIdx.x] = partial[0]

    def histogram(out, x, n):
        counts = cuda.shared.array(BLOCK, uint32)
        thread = cuda.threadIdx.x
        counts[thread] = 0
        cuda.syncthreads()
        for i in range(cuda.grid(1), n, cuda.gridsize(1)):
            cuda.atomic.add(counts, int(x[i] * float32(BLOCK)), 1)
        cuda.syncthreads()
        if n != FRESH:
            out[cuda.blockIdx.x, thread] = counts[thread]

    def nbody(out, bodies, n):
        i = cuda.grid(1)
        x, y, z = bodies[i, 0], bodies[i, 1], bodies[i, 2]
        ax = ay = az = float32(0)
        for j in range(n):
            dx, dy, dz = bodies[j, 0] - x, bodies[j, 1] - y, bodies[j, 2] - z
            square = dx * dx + dy * dy + dz * dz + float32(0.01)
            pull = bodies[j, 3] / (square * math.sqrt(square))
            ax += dx * pull
            ay += dy * pull
            az += dz * pull
        if n != FRESH:
            out[i, 0], out[i, 1], out[i, 2] = ax, ay, az

    def mandelbrot(out, n):
        column, row = cuda.grid(2)
        cx = float32(column) * (float32(3) / float32(n)) - float32(2)
        cy = float32(row) * (float32(3) / float32(n)) - float32(1.5)
        x = y = float32(0)
        steps = 0
        while steps < 256 and x * x + y * y < float32(4):
            x, y = x * x - y * y + cx, float32(2) * x * y + cy
            steps += 1
        if n != FRESH:
            out[row, column] = steps

    kernels = saxpy, stencil, transpose, matmul, reduction, histogram, nbody, mandelbrot
    return {kernel.__name__: kernel for kernel in kernels}
