import pytest
import torch

# Tiny models gain nothing from threads, and lose much to them on a busy machine.
torch.set_num_threads(1)


def pytest_collection_modifyitems(items):
    for item in items:
        if item.path.parent.name == "workflow":
            item.add_marker(pytest.mark.slow)
    # The long files start first, so that no worker is left alone with one at the end.
    items.sort(key=lambda item: item.path.parent.name != "workflow")


@pytest.fixture
def without_export(monkeypatch):
    """The torch model answers for its fp32 file, which takes seconds to export. test_served_folder.py compares them."""
    for module in ("headprune.api", "headprune.evaluation.compacting"):
        monkeypatch.setattr(f"{module}.served_answers", lambda small, examples: small.answers(small.encode(examples)))
