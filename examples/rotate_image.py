"""Rotate a colour image, with the texture unit doing the filtering.

The kernel has no bounds check and no interpolation: one fetch blends four pixels, turns their bytes
into floats, and gives black outside the image. It writes the result through a surface.

    python rotate_image.py [DEGREES [OUTPUT.ppm]]
"""

import argparse
import math
from pathlib import Path

import numpy as np

from cuda.core import Device, LaunchConfig, Program, launch
from cuda.core.texture import OpaqueArrayOptions, ResourceDescriptor, TextureObjectOptions

WIDTH, HEIGHT, BLOCK = 640, 480, 16
# The hardware's weights have 8 bits, and the result is rounded to a byte.
TOLERANCE = 4

SOURCE = r"""
extern "C" __global__ void rotate(cudaSurfaceObject_t out, cudaTextureObject_t image,
                                  int width, int height, float cosine, float sine) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= width || y >= height) return;

    // The middle of pixel (x, y) is at (x + 0.5, y + 0.5).
    float u = x + 0.5f - width / 2.0f, v = y + 0.5f - height / 2.0f;
    float4 color = tex2D<float4>(image, cosine * u - sine * v + width / 2.0f,
                                        sine * u + cosine * v + height / 2.0f);
    uchar4 pixel = make_uchar4(rintf(color.x * 255), rintf(color.y * 255),
                               rintf(color.z * 255), rintf(color.w * 255));
    surf2Dwrite(pixel, out, x * sizeof pixel, y);  // A surface counts x in bytes.
}
"""


def chequered_image() -> np.ndarray:
    y, x = np.indices((HEIGHT, WIDTH))
    squares = (x // 40 + y // 40) % 2 * 255
    channels = [x * 255 // WIDTH, y * 255 // HEIGHT, squares, np.full_like(x, 255)]
    return np.stack(channels, axis=-1).astype(np.uint8)


def rotated_by_numpy(image: np.ndarray, cosine: float, sine: float) -> np.ndarray:
    y, x = np.indices((HEIGHT, WIDTH))
    u, v = x + 0.5 - WIDTH / 2, y + 0.5 - HEIGHT / 2
    left, across = np.divmod(cosine * u - sine * v + WIDTH / 2 - 0.5, 1)
    top, down = np.divmod(sine * u + cosine * v + HEIGHT / 2 - 0.5, 1)
    bordered = np.pad(image, [(1, 1), (1, 1), (0, 0)])
    total = np.zeros(image.shape)
    for row, row_weight in (top, 1 - down), (top + 1, down):
        for column, weight in (left, 1 - across), (left + 1, across):
            at = row.clip(-1, HEIGHT).astype(int) + 1, column.clip(-1, WIDTH).astype(int) + 1
            total += (row_weight * weight)[..., None] * bordered[at]
    return total


def main() -> None:
    parser = argparse.ArgumentParser(description="Rotate a colour image.")
    parser.add_argument("degrees", nargs="?", type=float, default=30)
    parser.add_argument("output", nargs="?", type=Path)
    arguments = parser.parse_args()
    cosine, sine = (f(math.radians(arguments.degrees)) for f in (math.cos, math.sin))

    device = Device()
    device.set_current()
    stream = device.create_stream()
    kernel = Program(SOURCE, "c++").compile("cubin").get_kernel("rotate")

    image = chequered_image()
    options = OpaqueArrayOptions((WIDTH, HEIGHT), np.uint8, 4, is_surface_load_store=True)
    source, target = device.create_opaque_array(options), device.create_opaque_array(options)
    source.copy_from(image, stream=stream)
    texture = device.create_texture_object(
        resource=ResourceDescriptor.from_opaque_array(source),
        options=TextureObjectOptions("border", "linear", "normalized_float"),
    )
    surface = device.create_surface_object(resource=ResourceDescriptor.from_opaque_array(target))

    grid = math.ceil(WIDTH / BLOCK), math.ceil(HEIGHT / BLOCK)
    config = LaunchConfig(grid=grid, block=(BLOCK, BLOCK))
    launch(stream, config, kernel, surface, texture, WIDTH, HEIGHT, cosine, sine)
    rotated = target.copy_to(np.empty_like(image), stream=stream)
    stream.sync()

    error = np.abs(rotated - rotated_by_numpy(image, cosine, sine)).max()
    if error > TOLERANCE:
        raise SystemExit(f"the rotated image differs from NumPy's by {error:.1f} of 255")
    print(f"Rotated by {arguments.degrees:g} degrees: it matches NumPy's within {error:.1f} of 255")
    if arguments.output:
        header = f"P6 {WIDTH} {HEIGHT} 255\n".encode()
        arguments.output.write_bytes(header + rotated[..., :3].tobytes())


if __name__ == "__main__":
    main()
