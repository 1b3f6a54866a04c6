"""transformers and diffusers hold hundreds of models, which they load by name. Rareflow uses a few parts."""


def used_and_unused() -> tuple[list[str], list[str]]:
    """Their modules that Rareflow loads, and the models that it does not. Run it in its own process."""
    import pkgutil
    import sys

    from rareflow.workflows.self_test import import_everything

    import_everything()
    used = [name for name in sys.modules if name.partition(".")[0] in ("transformers", "diffusers")]
    catalogues = [
        name
        for name in used
        if name in ("transformers.models", "torch.testing._internal") or name.startswith("diffusers")
    ]
    offered = (
        module.name
        for name in catalogues
        for module in pkgutil.iter_modules(getattr(sys.modules[name], "__path__", []), f"{name}.")
    )
    return used, [
        name for name in offered if name not in sys.modules and not name.startswith("diffusers.utils")
    ]
