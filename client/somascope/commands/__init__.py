"""The subcommands of `somascope`, each imported only when it is used."""
