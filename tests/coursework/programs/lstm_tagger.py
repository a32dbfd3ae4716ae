"""A part-of-speech tagger: embeddings, a two-layer bidirectional LSTM, and padded batches."""

import torch
import torch.nn as nn
import torch.nn.functional as F
import torch.optim as optim
from torch.utils.data import Dataset
from torch.utils.data.dataloader import DataLoader

SENTENCES = {"a cat sees the bird": "DNVDN", "birds sing": "NV", "the cat sleeps": "DNV", "cats chase a bird": "NVDN"}
WORDS = ["<pad>", *sorted(set(" ".join(SENTENCES).split()))]


class Tagged(Dataset):
    def __len__(self):
        return len(SENTENCES)

    def __getitem__(self, i):
        sentence, tags = list(SENTENCES.items())[i]
        x, y = torch.zeros(5, dtype=torch.long), torch.full((5,), -1)
        x[: len(tags)] = torch.LongTensor([WORDS.index(word) for word in sentence.split()])
        y[: len(tags)] = torch.LongTensor(["DNV".index(tag) for tag in tags])
        return {"words": x, "tags": y}


class Tagger(nn.Module):
    def __init__(self):
        super().__init__()
        self.embed = nn.Embedding(len(WORDS), 6, padding_idx=0)
        self.lstm = nn.LSTM(6, 5, num_layers=2, bidirectional=True, batch_first=True, dropout=0.2)
        self.out = nn.Linear(10, 3)

    def forward(self, words):
        states, _ = self.lstm(self.embed(words))
        return F.log_softmax(self.out(states), dim=-1)


torch.manual_seed(7)
model = Tagger()
print(model)
criterion, optimizer = nn.NLLLoss(ignore_index=-1), optim.Adam(model.parameters(), lr=0.03)
for epoch in range(8):
    for batch in DataLoader(Tagged(), batch_size=2, shuffle=True):
        model.zero_grad()
        loss = criterion(model(batch["words"]).view(-1, 3), batch["tags"].view(-1))
        loss.backward()
        norm = nn.utils.clip_grad_norm_(model.parameters(), 0.25)
        optimizer.step()
    print(epoch, loss.item(), norm.item())

model.eval()
with torch.no_grad():
    values, tags = model(Tagged()[0]["words"].unsqueeze(0)).max(dim=2)
print(values.exp(), tags)
