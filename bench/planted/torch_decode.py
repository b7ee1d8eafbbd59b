"""Generates a batch of token sequences greedily with a recurrent language model.

The slow version reads each sequence's new token with item() at every step, and each read waits for
the GPU. The fix leaves the tokens on the GPU and reads them all at the end.
"""

import sys
import time

import torch

WARMUP = 5
STEPS = 250
SEQUENCES = 256
WIDTH = 4096
LAYERS = 8
VOCABULARY = 16384


class Model:
    def __init__(self) -> None:
        self.embedding = torch.randn(VOCABULARY, WIDTH, device="cuda")
        self.layers = [torch.randn(WIDTH, WIDTH, device="cuda") / WIDTH**0.5 for _ in range(LAYERS)]
        self.state = torch.zeros(SEQUENCES, WIDTH, device="cuda")

    def advance(self, tokens: torch.Tensor) -> torch.Tensor:
        """Takes one token of each sequence and returns the logits of the next."""
        hidden = self.state + self.embedding.index_select(0, tokens)
        for weight in self.layers:
            hidden = (hidden @ weight).tanh_()
        self.state = hidden
        return hidden @ self.embedding.T


def main(slow: bool) -> None:
    torch.manual_seed(0)
    model = Model()
    tokens = torch.arange(SEQUENCES, device="cuda")
    history = torch.empty(WARMUP + STEPS, SEQUENCES, dtype=torch.long, device="cuda")
    texts: list[list[int]] = [[] for _ in range(SEQUENCES)]

    for step in range(WARMUP + STEPS):
        if step == WARMUP:
            torch.cuda.synchronize()
            start = time.perf_counter()
        tokens = torch.argmax(model.advance(tokens), dim=1, out=history[step])
        if slow:
            for i, text in enumerate(texts):
                text.append(int(tokens[i].item()))  # fault: sync-in-loop
    if not slow:
        texts = history.cpu().T.tolist()
    torch.cuda.synchronize()
    elapsed = time.perf_counter() - start

    print(f"token checksum {sum(sum(text) for text in texts)}")
    print(f"steps {WARMUP + STEPS} step_ms {1000 * elapsed / STEPS:.3f}")


if __name__ == "__main__":
    if sys.argv[1:] not in (["slow"], ["fixed"]):
        sys.exit(f"usage: {sys.argv[0]} slow|fixed")
    main(slow=sys.argv[1] == "slow")
