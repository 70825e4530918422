"""The fixed words of requests and results, shared by the API and the algorithm."""

from typing import Literal

Method = Literal["assignment", "correlation"]
Intervention = Literal["shave", "none"]
Filter = Literal["kth_law", "phase_only", "cross_correlation"]
Preprocessing = Literal["none", "knn", "voronoi", "binary_mask"]
Fate = Literal["cut", "missed", "unchanged", "grown", "removed", "new", "out_of_view", "uncertain"]
Reason = Literal[
    "shorter",
    "longer",
    "same_length",
    "same_picture",
    "tip_out_of_view",
    "site_bare",
    "site_not_bare",
    "site_at_edge",
    "site_out_of_view",
    "root_hidden",
    "faint_hair",
    "may_be_loose",
    "no_valid_peak",
    "corrected",
]
