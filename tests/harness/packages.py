"""A package index in a folder, so that tests can install with no network."""

import zipfile


def publish(folder, name, source="", version="1.0"):
    """Writes a wheel with one module into the folder."""
    folder.mkdir(exist_ok=True)
    info = f"{name}-{version}.dist-info"
    files = {
        f"{name}.py": source,
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n",
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    }
    with zipfile.ZipFile(folder / f"{name}-{version}-py3-none-any.whl", "w") as wheel:
        for path, text in (files | {f"{info}/RECORD": "".join(f"{path},,\n" for path in files)}).items():
            wheel.writestr(path, text)
