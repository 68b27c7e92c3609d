"""Exporting models to TFLite: `from kfas_export import export`."""

from kfas_export.exporting import ExportResult, export

__all__ = ["ExportResult", "export"]
