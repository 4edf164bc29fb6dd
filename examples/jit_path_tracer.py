"""A path tracer written with dataclasses, against the same code run by Python.

Usage: jit_path_tracer.py [picture.ppm]
"""

from __future__ import annotations

import math
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from cuda.core import jit as cuda

BOUNCES = 6
NEAREST = 1e-4  # A ray that leaves a surface must not hit it again at once.


@dataclass(frozen=True)
class Vec:
    x: float
    y: float
    z: float

    def __add__(self, other: Vec) -> Vec:
        return Vec(self.x + other.x, self.y + other.y, self.z + other.z)

    def __sub__(self, other: Vec) -> Vec:
        return self + -1.0 * other

    def __mul__(self, other: Vec | float) -> Vec:
        if isinstance(other, Vec):
            return Vec(self.x * other.x, self.y * other.y, self.z * other.z)
        return Vec(self.x * other, self.y * other, self.z * other)

    __rmul__ = __mul__

    def __matmul__(self, other: Vec) -> float:
        return self.x * other.x + self.y * other.y + self.z * other.z

    @property
    def unit(self) -> Vec:
        return self * (1 / math.sqrt(self @ self))


BLACK, WHITE, BLUE = Vec(0.0, 0.0, 0.0), Vec(1.0, 1.0, 1.0), Vec(0.4, 0.6, 1.0)


@dataclass
class Random:
    """A generator whose state changes in place: every function that is given it draws anew."""

    state: int

    def __post_init__(self) -> None:
        self.state = (self.state * self.state + 7919 * self.state) % 2147483646 + 1

    def uniform(self) -> float:
        self.state = self.state * 48271 % 2147483647
        return self.state / 2147483647

    def direction(self) -> Vec:
        z, angle = 2 * self.uniform() - 1, 2 * math.pi * self.uniform()
        radius = math.sqrt(1 - z * z)
        return Vec(radius * math.cos(angle), radius * math.sin(angle), z)


@dataclass(frozen=True)
class Ray:
    origin: Vec
    direction: Vec

    def at(self, distance: float) -> Vec:
        return self.origin + distance * self.direction


@dataclass(frozen=True)
class Sphere:
    centre: Vec
    radius: float
    colour: Vec
    shine: float  # The chance that light is reflected as by a mirror.

    def distance(self, ray: Ray) -> float:
        offset = self.centre - ray.origin
        along = offset @ ray.direction
        depth = along**2 - offset @ offset + self.radius**2
        if depth < 0 or along - math.sqrt(depth) < NEAREST:
            return math.inf
        return along - math.sqrt(depth)

    def scatter(self, ray: Ray, point: Vec, random: Random) -> Ray:
        normal = (point - self.centre).unit
        if random.uniform() < self.shine:
            return Ray(point, ray.direction - 2 * (ray.direction @ normal) * normal)
        return Ray(point, (normal + random.direction()).unit)


@dataclass(frozen=True)
class Scene:
    eye: Vec
    spheres: np.ndarray  # A row each: centre, radius, colour, shine.

    def __getitem__(self, i: int) -> Sphere:
        x, y, z, radius, red, green, blue, shine = self.spheres[i]
        return Sphere(Vec(x, y, z), radius, Vec(red, green, blue), shine)

    def light(self, ray: Ray, random: Random) -> Vec:
        left = WHITE
        for _ in range(BOUNCES):
            nearest, hit = math.inf, None
            for i in range(len(self.spheres)):
                if (distance := self[i].distance(ray)) < nearest:
                    nearest, hit = distance, self[i]
            if hit is None:
                up = (ray.direction.y + 1) / 2
                return left * ((1 - up) * WHITE + up * BLUE)
            ray = hit.scatter(ray, ray.at(nearest), random)
            left *= hit.colour
        return BLACK


def pixel(scene: Scene, row: int, column: int, shape: tuple[int, int], samples: int) -> Vec:
    height, width = shape
    random, total = Random(row * width + column), BLACK
    for _ in range(samples):
        across = (column + random.uniform() - width / 2) / height
        up = (height / 2 - row - random.uniform()) / height
        total += scene.light(Ray(scene.eye, Vec(across, up, -1.0).unit), random)
    return total * (1 / samples)


@cuda.jit
def render(scene, picture, samples):
    column, row = cuda.grid(2)
    if row < picture.shape[0] and column < picture.shape[1]:
        colour = pixel(scene, row, column, picture.shape[:2], samples)
        picture[row, column] = colour.x, colour.y, colour.z


def main() -> None:
    spheres = [
        [0.0, -100.5, -1.0, 100.0, 0.6, 0.7, 0.4, 0.0],
        [0.0, 0.0, -1.2, 0.5, 0.8, 0.2, 0.2, 0.1],
        [-1.0, 0.0, -1.0, 0.5, 0.9, 0.9, 0.9, 1.0],
        [1.0, 0.0, -1.0, 0.5, 0.9, 0.7, 0.2, 0.6],
    ]
    scene = Scene(Vec(0.0, 0.2, 1.5), np.array(spheres))
    shape, samples = ((36, 64), 8) if cuda.config.target == "cpu" else ((720, 1280), 64)
    picture = np.empty((*shape, 3))
    render[(-(-shape[1] // 16), -(-shape[0] // 8)), (16, 8)](scene, picture, samples)

    rows, columns = np.random.default_rng(0).integers(0, shape, (60, 2)).T.tolist()
    expected = [pixel(scene, *place, shape, samples) for place in zip(rows, columns, strict=True)]
    np.testing.assert_allclose(picture[rows, columns], [(c.x, c.y, c.z) for c in expected], 1e-6)
    print(
        f"A picture of {shape[1]} x {shape[0]} from {cuda.get_current_device().name} matches "
        f"Python's at {len(rows)} pixels."
    )
    if sys.argv[1:]:
        header = f"P6 {shape[1]} {shape[0]} 255\n".encode()
        Path(sys.argv[1]).write_bytes(header + (255 * np.sqrt(picture)).astype(np.uint8).tobytes())


if __name__ == "__main__":
    main()
