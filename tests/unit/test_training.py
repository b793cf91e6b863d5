import pytest
import tiny

from headprune.artifacts.examples import Example
from headprune.config.blocks import Finetune
from headprune.training.finetuning import finetune


@pytest.mark.parametrize(("rate", "warns"), [(1e-9, True), (1e-2, False)])
def test_training_that_learns_nothing_says_so(caplog, rate, warns):
    tags = {word: tiny.LABELS[place % 2] for place, word in enumerate(tiny.WORDS[:4])}
    model = tiny.model().requires_grad_()
    corpus = tiny.game(model, [Example((word,), (tag,)) for word, tag in tags.items()]).corpus
    finetune(model, corpus, Finetune(steps=50, batch_size=4, learning_rate=rate, precision="fp32"), 0)
    assert ("learnt little" in caplog.text) == warns
