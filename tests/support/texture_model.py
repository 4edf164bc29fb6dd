"""A texture fetch in NumPy, as the CUDA Programming Guide defines it, and cases to try it on."""

import itertools
from dataclasses import dataclass, field

import numpy as np

from cuda.core.texture import TextureObjectOptions

MODES = ["clamp", "border", "wrap", "mirror"]
NORMALIZED = {"normalized_coords": True}
AS_FLOATS = {"read_mode": "normalized_float"}
LINEAR = {"filter_mode": "linear"}


def is_scaled(image, options):
    is_narrow_integer = image.dtype.kind != "f" and image.itemsize < 4
    return is_narrow_integer and options.read_mode == "normalized_float"


def decoded(image, options):
    """Return the values that are filtered."""
    values = image.astype(np.float64)
    if is_scaled(image, options):
        values /= np.iinfo(image.dtype).max
    if options.srgb:
        color = values[..., :3]
        color[...] = np.where(color <= 0.04045, color / 12.92, ((color + 0.055) / 1.055) ** 2.4)
    return values


def _element(values, indices, options):
    """Return the elements at some (x, y, z), which may lie outside."""
    modes = options.address_mode
    modes = [modes] * 3 if isinstance(modes, str) else [*modes, modes[-1], modes[-1]]
    inside, found = True, []
    for index, extent, mode in zip(indices, values.shape[-2::-1], modes, strict=False):
        if mode == "border":
            inside = inside & (index >= 0) & (index < extent)
        elif mode == "wrap" and options.normalized_coords:
            index = index % extent
        elif mode == "mirror" and options.normalized_coords:
            index = np.minimum(index % (2 * extent), (-1 - index) % (2 * extent))
        found.append(np.clip(index, 0, extent - 1))
    border = np.array(options.border_color or (0, 0, 0, 0))[: values.shape[-1]]
    return np.where(np.reshape(inside, (-1, 1)), values[tuple(found[::-1])], border)


def sample_image(image, points, options):
    """Return a row of channels for each row of coordinates. The image's last axis is channels."""
    found = _filtered(decoded(image, options), points, options)
    # The least signed integer is below -1 while it is filtered.
    return np.maximum(found, -1) if is_scaled(image, options) else found


def _filtered(values, points, options):
    points = points.astype(np.float64) * (values.shape[-2::-1] if options.normalized_coords else 1)
    if options.filter_mode == "point":
        return _element(values, np.floor(points).astype(int).T, options)
    first, steps = np.divmod(np.floor((points - 0.5) * 256 + 0.5).astype(int), 256)
    total = 0
    for corner in itertools.product((0, 1), repeat=points.shape[1]):
        weight = np.where(corner, steps / 256, 1 - steps / 256).prod(axis=1, keepdims=True)
        total = total + weight * _element(values, (first + corner).T, options)
    return total


def sample_levels(images, points, levels, options):
    """The same at a mip level for each row."""
    last = min(options.max_mipmap_level_clamp, len(images) - 1)
    levels = np.clip(levels + options.mipmap_level_bias, options.min_mipmap_level_clamp, last)
    if options.mipmap_filter_mode == "point":
        levels = np.floor(levels + 0.5)
    return sum(
        np.maximum(1 - abs(levels - number), 0)[:, None] * sample_image(image, points, options)
        for number, image in enumerate(images)
    )


@dataclass
class Case:
    """A texture of random elements. `image` is (width[, height[, depth]])."""

    image: tuple
    dtype: str = "float32"
    channels: int = 1
    given: dict = field(default_factory=dict)
    layers: int = 0
    num_levels: int = 0
    is_anywhere: bool = False  # Else coordinates are in quarters, whose weights need no rounding.

    def __post_init__(self):
        if self.num_levels:
            usual = {"max_mipmap_level_clamp": self.num_levels - 1, **NORMALIZED}
            self.given = {"disable_trilinear_optimization": True, **usual, **self.given}
        self.options = TextureObjectOptions(**self.given)
        self.rank = len(self.image)
        self.shape = (*self.image, self.layers) if self.layers else self.image
        reads_floats = "float" in self.dtype or self.options.read_mode == "normalized_float"
        self.result = "float32" if reads_floats else "uint32" if "u" in self.dtype else "int32"

    def levels(self):
        """Return each level's elements, with axes ([layer, ][z, ][y, ]x, channel)."""
        random, made = np.random.default_rng(1), []
        for level in range(self.num_levels or 1):
            extents = [max(extent >> level, 1) for extent in self.image[::-1]]
            shape = [*([self.layers] if self.layers else []), *extents, self.channels]
            if "float" in self.dtype:
                made.append(random.random(shape).astype(self.dtype))
            else:
                limits = np.iinfo(self.dtype)
                made.append(random.integers(limits.min, limits.max, shape, self.dtype, True))
                made[-1].flat[:2] = limits.min, limits.max
        return made

    def probes(self, count=512):
        """Return rows of (x, y, z, layer, level), within the array and on both sides of it."""
        random, rows = np.random.default_rng(2), np.zeros((count, 5))
        extents = np.array(self.image)
        places = random.integers(-2 * extents, 3 * extents, (count, self.rank))
        places[::2] %= extents
        within = random.integers(1, 4, places.shape) / 4
        within = random.uniform(0.05, 0.95, places.shape) if self.is_anywhere else within
        rows[:, : self.rank] = (places + within) / (
            extents if self.options.normalized_coords else 1
        )
        rows[:, 3] = random.integers(0, self.layers or 1, count)
        rows[:, 4] = random.integers(-1, self.num_levels + 1, count)
        rows[:, 4] += random.choice([0, 0.25, 0.75], count)
        return rows.astype(np.float32)

    def expected(self):
        rows, levels = self.probes(), self.levels()
        points, found = rows[:, : self.rank], np.empty((len(rows), self.channels))
        for layer in range(self.layers or 1):
            images = [level[layer] for level in levels] if self.layers else levels
            chosen = rows[:, 3] == layer
            found[chosen] = sample_levels(images, points[chosen], rows[chosen, 4], self.options)
        return found

    @property
    def hardware_error(self):
        """How far a GPU may be from the model, for elements that are at most 1 or 2 apart."""
        blends_levels = self.options.mipmap_filter_mode == "linear"
        if self.options.filter_mode == "point" and not blends_levels:
            return 4e-3 if self.options.srgb else 1e-6 if self.result == "float32" else 0
        if self.is_anywhere or self.num_levels:  # It rounds the products of weights too.
            return (self.rank + 1) / 256
        return 1e-5 if self.dtype == "float32" else 2e-3


def _cases():
    for mode, rank, filter in itertools.product(MODES, (1, 2, 3), ("point", "linear")):
        given = {"address_mode": mode, "filter_mode": filter, "border_color": (0.25, 0.5, 0.75, 1)}
        image, channels = (16, 8, 4)[:rank], (2, 4, 1)[rank - 1]
        yield f"{mode}-{filter}-{rank}d", Case(image, "float32", channels, given)
        yield (
            f"{mode}-{filter}-{rank}d-normalized",
            Case(image, "float32", channels, given | NORMALIZED),
        )
    mixed = {"address_mode": ("wrap", "border", "mirror"), **NORMALIZED}
    yield "a-mode-an-axis", Case((16, 8, 4), given=mixed | LINEAR)
    for image in (13,), (13, 7), (13, 7, 5):
        yield f"anywhere-point-{len(image)}d", Case(image, given=mixed, is_anywhere=True)
        yield f"anywhere-linear-{len(image)}d", Case(image, given=mixed | LINEAR, is_anywhere=True)
    for dtype in "uint8", "int8", "uint16", "int16", "uint32", "int32", "float16":
        yield dtype, Case((8, 4), dtype, 4, {"address_mode": "border"})
        if "32" not in dtype:
            yield f"{dtype}-as-floats", Case((8, 4), dtype, 4, AS_FLOATS)
            yield f"{dtype}-filtered", Case((8, 4), dtype, 4, AS_FLOATS | LINEAR)
    yield "srgb", Case((8, 4), "uint8", 4, {"srgb": True, **AS_FLOATS})
    for image in (16,), (16, 8):
        yield f"layers-{len(image)}d", Case(image, given=LINEAR, layers=3)
        yield f"layers-and-levels-{len(image)}d", Case(image, layers=3, num_levels=3)
    for image in (16,), (16, 8), (16, 8, 4):
        yield f"levels-{len(image)}d", Case(image, num_levels=5)
    for name, given in {
        "filtered": LINEAR,
        "blended": {"mipmap_filter_mode": "linear"},
        "trilinear": {"mipmap_filter_mode": "linear", **LINEAR},
        "clamped": {"min_mipmap_level_clamp": 1, "max_mipmap_level_clamp": 2},
        "biased": {"mipmap_level_bias": 1},
    }.items():
        yield f"levels-{name}", Case((16, 8), given=given, num_levels=4)


CASES = dict(_cases())
