"""Compares 3D face scans."""
