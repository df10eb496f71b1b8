"""Wrote the files beside it, with torch 2.13 on Python 3.11. Later releases of torch cannot write TorchScript."""

import io
import zipfile
from pathlib import Path

import numpy as np
import torch

HERE = Path(__file__).parent
CPU = b"X\x03\0\0\0cpu"  # a string, as it is pickled


class Recurrent(torch.nn.Module):
    """As Isaac Lab exports one: the hidden state is a buffer."""

    def __init__(self):
        super().__init__()
        self.cell = torch.nn.GRUCell(15, 6)
        self.register_buffer("hidden", torch.zeros(1, 6))

    def forward(self, x):
        self.hidden[:] = self.cell(x, self.hidden)
        return self.hidden


def save(module, name, device=CPU):
    """Without the debug records, which hold local paths. Renaming the tensors' device stands in for having a GPU."""
    with zipfile.ZipFile(io.BytesIO(module.save_to_buffer())) as source, zipfile.ZipFile(HERE / name, "w") as target:
        for member in source.namelist():
            if not member.endswith(".debug_pkl"):
                target.writestr(member, source.read(member).replace(CPU, device))


random = np.random.default_rng(0)  # the network of test_policies.py
first, second = torch.nn.Linear(15, 16, bias=False), torch.nn.Linear(16, 6, bias=False)
first.weight.data = torch.tensor(random.normal(0, 0.3, (15, 16)).T).float()
second.weight.data = torch.tensor(random.normal(0, 0.15, (16, 6)).T).float()
traced = torch.jit.trace(torch.nn.Sequential(first, torch.nn.Tanh(), second), torch.zeros(1, 15))
save(traced, "traced.pt")
save(traced, "cuda.pt", device=b"X\x06\0\0\0cuda:0")
save(torch.jit.script(torch.nn.Sequential(first, torch.nn.Tanh(), torch.nn.Dropout(), second)), "training.pt")
save(torch.jit.script(Recurrent()), "recurrent.pt")
