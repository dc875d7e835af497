"""BERT and Llama, as `transformers` has them, on a ragged batch and on each of its sequences alone."""

import torch
import transformers

SIZES = {"vocab_size": 50, "hidden_size": 16, "intermediate_size": 24, "num_hidden_layers": 2, "num_attention_heads": 4}

torch.manual_seed(0)
sequences = [torch.randint(50, (length,)) for length in (5, 2, 9, 5)]
batch = torch.nested.nested_tensor(sequences, layout=torch.jagged)
for model in (
    transformers.BertForSequenceClassification(transformers.BertConfig(**SIZES)),
    transformers.BertForMaskedLM(transformers.BertConfig(**SIZES)),
    transformers.LlamaForCausalLM(transformers.LlamaConfig(**SIZES, num_key_value_heads=2)),
):
    parameters = list(model.eval().parameters())
    together, alone = model(batch).logits, [model(each[None]).logits[0] for each in sequences]
    torch.testing.assert_close(list(together.unbind()), alone)
    totals = together.square().sum(), sum(each.square().sum() for each in alone)
    torch.testing.assert_close(*(torch.autograd.grad(each, parameters) for each in totals), atol=1e-4, rtol=1e-4)

loss = model(batch, labels=batch).loss
losses = [model(each[None], labels=each[None]).loss * (len(each) - 1) for each in sequences]
torch.testing.assert_close(loss, sum(losses) / sum(len(each) - 1 for each in sequences))
print("agreed")
