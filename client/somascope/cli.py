"""The `somascope` command. Subcommands load on use, so the client alone needs no server."""

import pkgutil

import click

# name: where the command lives, the extra that it needs, and its line in `--help`
COMMANDS = {
    "up": ("somascope.commands.up:up", "all", "Run the suite on this machine."),
    "demo": ("somascope.commands.demo:demo", "all", "Send a sample to each service."),
    "models": ("somascope.commands.models:models", "all", "Fetch third-party weights."),
    "migrate": ("somascope.commands.data:migrate", "server", "Bring the data up to this release."),
    "backup": ("somascope.commands.data:backup", "server", "Copy the data to a folder."),
    "restore": ("somascope.commands.data:restore", "server", "Fill a data folder from a backup."),
    "hair": ("somascope_hair.commands:commands", "hair", "Train and evaluate the hair service."),
    "face3d": ("somascope_face3d.commands:commands", "face3d", "Train and evaluate 3D faces."),
    "matti": ("somascope_matti.commands:commands", "matti", "Train, evaluate and simulate mats."),
    "cleft": ("somascope_cleft.commands:commands", "cleft", "Fit and evaluate the cleft score."),
}


class LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        target, extra, _ = COMMANDS[cmd_name]
        try:
            command: click.Command = pkgutil.resolve_name(target)
        except ModuleNotFoundError as missing:
            raise click.ClickException(
                f"`somascope {cmd_name}` needs {missing.name}, which is not installed. "
                f"Install Somascope with its [{extra}] extra."
            ) from None
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, summary) for name, (*_, summary) in COMMANDS.items()])


@click.group(cls=LazyGroup)
@click.version_option(package_name="somascope")
def main() -> None:
    """Measure hair, 3D faces, feet on a pressure mat and cleft lips."""
