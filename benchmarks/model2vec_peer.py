"""model2vec's static embeddings with a logistic regression, as a rival of a text classifier's compact model."""

import argparse
import csv
import timeit
from pathlib import Path

import pandas as pd
from model2vec.distill import distill
from sklearn.linear_model import LogisticRegressionCV
from transformers import pipeline

# Tokens with a letter beyond the Latin script are dropped, as a compact model drops them.
OTHER_SCRIPTS = r".*[\u0370-\u1dff\u2e80-\uffff]"
BATCH = 16


def main(checkpoint: Path, folder: Path, language: str) -> None:
    dev = pd.read_table(folder / f"dev-{language}.tsv", quoting=csv.QUOTE_NONE)
    test = pd.read_table(folder / f"test-{language}.tsv", quoting=csv.QUOTE_NONE)
    lines = (folder / f"text-{language}.txt").read_text(encoding="utf-8").splitlines()
    texts = sorted(set(lines) - set(test["text"]), key=lambda text: (len(text), text))
    answers = pipeline("text-classification", str(checkpoint))(texts, batch_size=64)
    model_labelled = pd.DataFrame({"text": texts, "label": [answer["label"] for answer in answers]})
    static = distill(str(checkpoint), token_remove_pattern=OTHER_SCRIPTS, device="cpu")

    for name, data in {"raw text": model_labelled, "labels and raw text": pd.concat([dev, model_labelled])}.items():
        data = data.groupby("label").filter(lambda rows: len(rows) >= 3)
        head = LogisticRegressionCV(Cs=[1, 10, 100], cv=3, max_iter=300)
        head.fit(static.encode(list(data["text"])), data["label"])
        accuracy = head.score(static.encode(list(test["text"])), test["label"])
        print(f"{name}: accuracy {100 * accuracy:.1f}")

    batch = list(test["text"][:BATCH])
    seconds = min(timeit.repeat(lambda: head.predict(static.encode(batch)), number=1, repeat=50))
    print(f"{1000 * seconds / BATCH:.3f} ms a text, tokenising included; {static.embedding.nbytes / 1e6:.0f} MB")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkpoint", type=Path, help="a fine-tuned text classifier")
    parser.add_argument("folder", type=Path, help="with dev-LANG.tsv, test-LANG.tsv and text-LANG.txt")
    parser.add_argument("language", help="one in the Latin script")
    main(**vars(parser.parse_args()))
