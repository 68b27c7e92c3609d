"""Face liveness detection for stereo and for RGB + depth + IR cameras."""

__version__ = "0.1.0"
