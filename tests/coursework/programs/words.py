"""A helper module that the language models import. It imports torch for itself."""

import torch

ANIMALS = [
    *["ant", "badger", "beaver", "camel", "crane", "donkey", "eagle", "ferret", "gecko", "heron", "jackal", "koala"],
    *["lemur", "marten", "newt", "otter", "panda", "rabbit", "salmon", "tapir", "viper", "walrus", "yak", "zebra"],
]
LETTERS = [".", *sorted(set("".join(ANIMALS)))]


def encode(text):
    return torch.tensor([LETTERS.index(letter) for letter in text], dtype=torch.long)
