import pytest


@pytest.fixture
def save(tmp_path):
    """Write a table, or some text, to a file."""

    def write(table, name="clip.csv", **options):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True, parents=True)
        text = table if isinstance(table, str) else table.to_csv(**{"index": False} | options)
        path.write_bytes(text.encode())
        return path

    return write
