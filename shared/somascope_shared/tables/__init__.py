"""Every table, a module per owner. One Alembic history in `storage.migrations` covers them all."""

import importlib
import pkgutil

# Migrations and the collection of unused files must see each table, whichever process runs them.
for _module in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{_module.name}")
