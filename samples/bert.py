"""A small BERT with random weights, for the examples. It needs PyTorch and transformers."""

import torch
from transformers import BertConfig, BertModel

model = BertModel(BertConfig(num_hidden_layers=4)).eval()
tokens = torch.randint(1000, (1, 128))
with torch.no_grad():
    for _ in range(20):
        model(tokens)
