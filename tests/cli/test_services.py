"""Real PyTorch programs under `run`: a thread pool, and two ranks."""

import json
import os
import unittest

from support import Case

TORCH_PYTHON = os.environ.get("TORCH_PYTHON")
MODEL = """
import json, os, subprocess, sys, time, torch
from torch import nn
class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.up, self.down = nn.Linear(128, 512), nn.Linear(512, 128)
    def forward(self, x):
        return self.down(nn.functional.gelu(self.up(x)))
class Model(nn.Module):
    def __init__(self):
        super().__init__()
        self.stem, self.head = nn.Linear(48, 128), nn.Linear(128, 10)
        self.layers = nn.ModuleList(Block() for _ in range(3))
    def forward(self, x):
        x = self.stem(x)
        for layer in self.layers:
            x = x + layer(x)
        return self.head(x)
"""
POOL = MODEL + """
from concurrent.futures import ThreadPoolExecutor
model = Model().eval().requires_grad_(False)
with ThreadPoolExecutor(3) as pool:
    print(sum(float(y.sum() * 0 + 1) for y in pool.map(model, [torch.ones(64, 48)] * 40)))
"""
RANKS = MODEL + """
class Data(torch.utils.data.Dataset):
    def __len__(self): return 12 * 8
    def __getitem__(self, index):
        time.sleep(0.02 * torch.distributed.get_rank())
        return torch.ones(48)
def train(rank, folder):
    torch.distributed.init_process_group("gloo", f"file://{folder}/meet", rank=rank, world_size=2)
    model = nn.parallel.DistributedDataParallel(Model())
    optimizer = torch.optim.SGD(model.parameters(), 1e-6)
    for batch in torch.utils.data.DataLoader(Data(), 8):
        optimizer.zero_grad(); model(batch).mean().backward(); optimizer.step()
    torch.distributed.destroy_process_group()
if __name__ == "__main__":
    torch.multiprocessing.spawn(train, (sys.argv[1],), 2)
"""


@unittest.skipUnless(TORCH_PYTHON, "TORCH_PYTHON does not name a Python with PyTorch")
class Services(Case):
    def record(self, program, *flags):
        page = self.folder / "report.json"
        done = self.dnnlens("run", *flags, "--report", page, "--format", "json", "--", TORCH_PYTHON, self.save("program.py", program), self.folder,
                            env={"OMP_NUM_THREADS": "1", "GLOO_SOCKET_IFNAME": "lo"})
        return done.stdout, json.loads(page.read_text())

    def test_a_thread_pool(self):
        for flags in ([], ["--modules"]):
            output, report = self.record(POOL, *flags)
            self.assertEqual((output, report["streams"][0]["passes"], report["streams"][0]["layers_per_pass"]), ("40.0\n", 40, 3))

    def test_the_rank_with_slow_data_is_the_straggler(self):
        report = self.record(RANKS, "--modules")[1]
        workers = [worker for worker in report["streams"][0]["workers"] if worker["passes"]]
        self.assertEqual([(worker["rank"], worker["passes"]) for worker in workers], [(0, 12), (1, 12)])
        if "wall" not in report:
            self.skipTest("the kernel refuses sampling")
        self.assertRegex({finding["id"]: finding for finding in report["findings"]}["straggler"]["title"], "^rank 1 ")
        self.assertGreater(workers[1]["data_ms"], 100)


if __name__ == "__main__":
    unittest.main()
