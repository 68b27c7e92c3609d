"""The demo and the recipes of the shipped models, which use both training and export."""
