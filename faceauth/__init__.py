"""Privacy-aware face authentication. Names load on first use, so importing this is quick."""


def __getattr__(name: str) -> object:
    """Runs once. Reading the names from the stub takes longer than all the rest of the import."""
    import lazy_loader

    load, listing, names = lazy_loader.attach_stub(__name__, __file__)
    globals().update(__getattr__=load, __dir__=listing, __all__=names)
    return names if name == "__all__" else load(name)


def __dir__() -> object:
    return __getattr__("__all__")
