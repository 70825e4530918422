"""Every setting, each read from a `SOMASCOPE_*` environment variable."""

from pathlib import Path
from typing import Annotated, Literal

import platformdirs
from pydantic import Field, PositiveFloat, PositiveInt, SecretStr, field_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

MEGABYTE = 1_000_000


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="SOMASCOPE_", env_ignore_empty=True, frozen=True)

    data_dir: Path = Field(default_factory=lambda: platformdirs.user_data_path("somascope"))
    models_dir: Path = Field(
        default_factory=lambda: platformdirs.user_cache_path("somascope") / "models"
    )
    redis_url: SecretStr | None = None
    log_level: Literal["DEBUG", "INFO", "WARNING", "ERROR"] = "INFO"

    admin_key: SecretStr | None = None
    cors_origins: Annotated[tuple[str, ...], NoDecode] = ()

    device: Literal["auto", "cpu", "cuda"] = "auto"
    workers: PositiveInt = 2
    threads: PositiveInt = 1
    """Compute threads in each model process. Unless set, the launcher shares out the cores."""
    model_idle_s: PositiveFloat = 600
    drain_s: float = Field(5, ge=0)
    """How long a stopping worker lets its job run before it hands the job back to the queue."""

    max_upload_mb: PositiveInt = 2_000
    max_batch_mb: PositiveInt = 20_000
    max_body_mb: PositiveInt = 128
    """For bodies other than forms, which are held in memory whole."""
    max_queued_jobs: PositiveInt = 100_000
    requests_per_minute: PositiveInt = 120_000
    min_free_mb: int = Field(200, ge=0)
    """Uploads are refused below this, so that running jobs and deletions can still write."""
    retention_days: PositiveFloat | None = None

    # The launcher sets these for the processes that it starts.
    services: dict[str, str] = {}
    """The socket path of each running service, by name."""
    internal_secret: SecretStr | None = None

    @field_validator("cors_origins", mode="before")
    @classmethod
    def _split_at_commas(cls, value: object) -> object:
        return value.replace(",", " ").split() if isinstance(value, str) else value

    def secret(self, name: Literal["redis_url", "internal_secret"]) -> str:
        """A value that a serving process cannot do without."""
        value: SecretStr | None = getattr(self, name)
        if value is None:
            raise RuntimeError(f"Set SOMASCOPE_{name.upper()}, or start with `somascope up`.")
        return value.get_secret_value()
