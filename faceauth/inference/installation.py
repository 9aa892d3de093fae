"""Finds Python packages that have overwritten each other's files."""

from importlib import metadata

# In each family, the one to keep comes first.
FAMILIES = (
    ("onnxruntime-gpu", "onnxruntime"),
    (
        "opencv-python-headless",
        "opencv-python",
        "opencv-contrib-python-headless",
        "opencv-contrib-python",
    ),
)


def installed() -> dict[str, str]:
    versions = {}
    for name in (name for family in FAMILIES for name in family):
        try:
            versions[name] = metadata.version(name)
        except metadata.PackageNotFoundError:
            continue
    return versions


def clashes(versions: dict[str, str]) -> list[str]:
    """Each with its fix. Uninstalling one deletes files that they share, hence the reinstall."""
    problems = []
    for family in FAMILIES:
        kept, *others = [name for name in family if name in versions] or [""]
        if others:
            problems.append(
                f"{kept} and {', '.join(others)} overwrite each other; run `pip uninstall -y "
                f"{' '.join(others)} && pip install --force-reinstall --no-deps {kept}=={versions[kept]}`"
            )
    return problems
