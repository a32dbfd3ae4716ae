"""From a text file to a language model: tokens, a vocabulary, batches, n-grams, perplexity and generation."""

from .batches import consecutive_batches, random_batches
from .language import generate, perplexity
from .ngram import NGramModel
from .tokens import characters, letters_only, read, words
from .vocabulary import Vocabulary
