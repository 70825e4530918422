"""Every setting, each read from a `SOMASCOPE_*` environment variable."""

from pathlib import Path
from typing import Literal

import platformdirs
from pydantic import Field
from pydantic_settings import BaseSettings, SettingsConfigDict


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="SOMASCOPE_", env_ignore_empty=True, frozen=True)

    data_dir: Path = Field(default_factory=lambda: platformdirs.user_data_path("somascope"))
    models_dir: Path = Field(
        default_factory=lambda: platformdirs.user_cache_path("somascope") / "models"
    )
    device: Literal["auto", "cpu", "cuda"] = "auto"
    threads: int = Field(1, ge=1, description="Compute threads in each model process.")
