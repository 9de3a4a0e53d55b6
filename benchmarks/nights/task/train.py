"""A small character-level language model. Experiments change this file."""

import evaluate  # first, since it limits numpy to one thread
import numpy as np

CONTEXT = 3
EMBED_DIM = 8
HIDDEN = 64
BATCH_SIZE = 128
LR = 0.1
INIT_STD = 0.1

rng = np.random.default_rng()
V = evaluate.VOCABULARY
params = {
    "E": rng.normal(0, INIT_STD, (V, EMBED_DIM)),
    "W1": rng.normal(0, INIT_STD, (CONTEXT * EMBED_DIM, HIDDEN)),
    "b1": np.zeros(HIDDEN),
    "W2": rng.normal(0, INIT_STD, (HIDDEN, V)),
    "b2": np.zeros(V),
}


def forward(before):
    x = params["E"][before[:, -CONTEXT:]].reshape(len(before), -1)
    h = np.tanh(x @ params["W1"] + params["b1"])
    return x, h, h @ params["W2"] + params["b2"]


def gradients(before, letter):
    x, h, logits = forward(before)
    p = np.exp(logits - logits.max(axis=1, keepdims=True))
    p /= p.sum(axis=1, keepdims=True)
    p[np.arange(len(letter)), letter] -= 1
    p /= len(letter)
    dh = (p @ params["W2"].T) * (1 - h * h)
    dE = np.zeros_like(params["E"])
    np.add.at(dE, before[:, -CONTEXT:], (dh @ params["W1"].T).reshape(len(letter), CONTEXT, EMBED_DIM))
    return {"E": dE, "W1": x.T @ dh, "b1": dh.sum(axis=0), "W2": h.T @ p, "b2": p.sum(axis=0)}


for _ in range(evaluate.EXAMPLES // BATCH_SIZE):
    for name, gradient in gradients(*evaluate.batch(BATCH_SIZE)).items():
        params[name] -= LR * gradient

evaluate.report(lambda before: forward(before)[2])
