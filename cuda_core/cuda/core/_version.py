"""The version that dependents compare with NVIDIA's, and this implementation's own."""

__version__ = "1.3.1"  # The release of NVIDIA's cuda.core whose API this offers.
RELEASE = "1.1.0"
# A requirement such as cuda-core==1.3.1 ignores the local label, and so accepts this.
DISTRIBUTION_VERSION = f"{__version__}+{RELEASE}"
